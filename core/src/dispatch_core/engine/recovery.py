"""Reading a session truthfully, and taking it over: one whose supervisor died is finished here."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from dispatch_core.engine import turns
from dispatch_core.engine.endings import Ending
from dispatch_core.engine.held import HeldSession
from dispatch_core.engine.moving import follow_move
from dispatch_core.engine.progress import Progress
from dispatch_core.engine.work import commits
from dispatch_core.engine.work.delivered import keep_applied
from dispatch_core.engine.work.retiring import retire_workspace
from dispatch_core.engine.work.settling import refuse_unsettled, settle
from dispatch_core.engine.worker import project_settings
from dispatch_core.engine.worker.backend_state import remove_login_copies
from dispatch_core.sessions.record import Error, Record, Usage
from dispatch_core.sessions.store import Session
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import read_tail
from dispatch_core.support.text import last_lines
from dispatch_core.system import locks
from dispatch_core.system.descendants import end_marked, sweep
from dispatch_core.workspaces import verify_view


def recover(session: Session) -> Record:
    """The record of a session that does not read as finished, and is damaged or has no live supervisor."""
    if not session.exists():
        raise DispatchError(f"Session {session.id} is not there any more. `dispatch sessions` lists those that are.")
    if session.rescue_marker.exists():
        locks.wait_for_release(session.lock)
    if (lock := locks.try_lock(session.lock)) is None:
        return session.read_record() or HeldSession(session).record
    try:
        return _recovered(session).record
    finally:
        locks.release(lock)


def rescue_at_once(session: Session) -> None:
    """Recover with the dead supervisor's lock. In place, a later capture would take in the user's own edits."""
    with suppress(OSError):
        session.rescue_marker.touch()
    sweep(session.id, grace=0)
    _recovered(session)
    session.rescue_marker.unlink(missing_ok=True)


def claim(session: Session) -> tuple[HeldSession, int]:
    """Take a finished session's lock, and return the session with it.

    Waits for a brief holder, but not for a supervisor.
    """
    patience = time.monotonic() + 0.3
    while (lock := locks.try_lock(session.lock)) is None:
        record = session.read_record()
        if record and record.state != "finished" and not session.rescue_marker.exists() and time.monotonic() > patience:
            raise DispatchError(
                f"Session {session.id} is still {record.state}. Use `dispatch wait` or `dispatch kill` first."
            )
        time.sleep(0.005)
    try:
        held = _recovered(session)
        refuse_unsettled(held)
        return held, lock
    except BaseException:
        locks.release(lock)
        raise


@contextmanager
def holding(session: Session) -> Iterator[HeldSession]:
    held, lock = claim(session)
    try:
        yield held
    finally:
        locks.release(lock)


def catch_up(held: HeldSession) -> None:
    """Before a command acts on the work: follow a repository that has moved, and retry a recovery that failed."""
    has_moved = follow_move(held)
    settle(held)
    refuse_unsettled(held)
    if held.meta.uncaptured and held.record.outcome == "lost" and held.workspace:
        held.record.warnings = []
        _rescue_work(held)
        held.meta.turns[-1].commit = held.meta.commit
        held.record.warn(held.meta.uncaptured)
        held.save()
    if has_moved and not held.meta.uncaptured:
        retire_workspace(held, keep_spare=False)  # its dependencies lead to the old place


def _recovered(session: Session) -> HeldSession:
    """Record a session as lost, unless it had finished. Only with the lock in hand, which proves that none runs it."""
    held = HeldSession(session)
    record = held.record
    if record.state == "finished":
        settle(held)
        return held
    end_marked(session.id)
    said = last_lines(read_tail(session.folder / "supervisor.log", 4000), 1)
    ending = Ending("lost", Error("lost", f"The supervisor died. {said}".strip()))
    record.usage = record.usage.plus(Usage(partial=True))
    _rescue_work(held)
    with suppress(DispatchError, OSError):
        keep_applied(held, ending)
    with suppress(OSError), closing(Progress(session, record)) as progress:
        turns.end_turn(held, ending, progress, began=record.started_at.timestamp())
    turns.conclude(held, ending)
    with suppress(OSError):  # on a full disk, the next reader tries again
        held.save()
    settle(held)
    return held


def _rescue_work(held: HeldSession) -> None:
    """Save the files as the lost turn's commit. A failure is noted, so that reading the session never repeats it."""
    remove_login_copies(held.session.backend_state)
    if not held.meta.commit:
        return
    workspace = held.workspace
    try:
        if workspace and workspace.is_ready:
            project_settings.put_back(workspace)
            verify_view.restore(workspace)
        if workspace or held.record.state != "verifying":  # in place, what verify left cannot be told apart
            commits.capture(held)
        commits.describe(held, held.meta.commit)
        commits.keep_side_work(held)
    except Exception as error:
        held.meta.uncaptured = f"The work could not be saved, and is still in {held.folder.path}. {error}"
