"""Removing what `sessions.retention` finds to be no longer needed."""

import os
from contextlib import suppress
from pathlib import Path

from dispatch_core.engine.held import HeldSession
from dispatch_core.engine.recovery import holding
from dispatch_core.engine.work.retiring import retire_workspace
from dispatch_core.sessions.retention import Removal, find_removals, is_spent
from dispatch_core.sessions.store import Session
from dispatch_core.support import places
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import remove
from dispatch_core.system import locks
from dispatch_core.workspaces.repository import Repository


def carry_out(removal: Removal) -> bool:
    """Whether it was done. A session that has come to life since it was listed is left alone."""
    if removal.kind == "cache":
        doomed = places.state_folder("work") / f".index-{os.urandom(6).hex()}"
        with suppress(FileNotFoundError):
            Path(removal.name).rename(doomed)  # first out of reach of a run that would take it
        remove(doomed)
        return True
    session = Session(removal.name)
    with suppress(DispatchError, FileNotFoundError), holding(session) as held:
        if held.meta.uncaptured:
            return False  # the workspace is the only copy
        if held.spec.repository and held.spec.repository.exists():
            retire_workspace(held, keep_spare=False)
            held.save()
        elif removal.kind == "workspace":
            return False  # with its repository gone, the workspace may be the only copy
        if removal.kind == "workspace":
            return True
        if is_spent(session):
            forget(held)
            remove(session.folder)
            session.note_change()
            return True
    return False


def forget(held: HeldSession) -> None:
    """Drop a session's commits, workspace and conversation."""
    if repository := held.spec.repository:
        repository.unpin(held.session.id)
    remove(held.session.home)


def tidy_up(repository: Repository | None) -> None:
    """Remove what is no longer needed. Each supervisor does so after its verdict, unless another is at it."""
    if (lock := locks.try_lock(places.state() / "sessions" / ".tidying")) is not None:
        for removal in find_removals():
            carry_out(removal)
        if repository:
            repository.store.compact(repository.git)
        locks.release(lock)
