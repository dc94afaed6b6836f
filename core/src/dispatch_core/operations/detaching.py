"""Handing a session to a supervisor of its own."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dispatch_core.sessions.store import Session
from dispatch_core.system.detach import standing_by


@contextmanager
def supervisor_for(session: Session, lock: int, interactive: bool) -> Iterator[Callable[[], int]]:
    """Start a supervisor that holds the lock, and yield the function that tells it to begin."""
    log = session.folder / "supervisor.log"
    try:
        with standing_by("dispatch_core.engine.supervisor", session.id, lock, log, interactive) as begin:
            yield begin
    finally:
        os.close(lock)
