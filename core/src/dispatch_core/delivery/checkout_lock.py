"""The lock that lets one change at a time into a checkout, and the link to a change that was cut short."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from dispatch_core.support import places
from dispatch_core.system import locks
from dispatch_core.workspaces.repository import Repository


def _lock_file(repository: Repository) -> Path:
    return places.state_folder("locks") / places.name_for(repository.root)


def journal_link(repository: Repository) -> Path:
    """Return the link that leads from a checkout to the journal of its unsettled change."""
    return _lock_file(repository).with_suffix(".journal")


@contextmanager
def locked(repository: Repository) -> Iterator[BinaryIO]:
    with _lock_file(repository).open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            yield lock
        finally:
            fcntl.flock(lock, fcntl.LOCK_UN)


def settle_checkout(repository: Repository) -> None:
    """Settle any session's change that was cut short here, so that half of it is not taken for the user's work."""
    if journal_link(repository).is_symlink() and not locks.is_locked(_lock_file(repository)):
        from dispatch_core.delivery.settling import settle_earlier

        with locked(repository) as lock:
            settle_earlier(repository, lock)
