"""What becomes of a session's work: apply it, discard it, or wind it back."""

from contextlib import suppress

from msgspec.structs import replace

from dispatch_core.engine import commits, housekeeping
from dispatch_core.engine.delivery import deliver, retire_workspace
from dispatch_core.engine.held import HeldSession
from dispatch_core.engine.recovery import catch_up, holding
from dispatch_core.sessions.meta import TurnResult
from dispatch_core.sessions.record import Record, Verify
from dispatch_core.sessions.store import find_session
from dispatch_core.support.errors import Conflict, DispatchError
from dispatch_core.workspaces import checkout


def apply(
    session_id: str, *, force: bool = False, commit: bool = False, branch: str | None = None, message: str | None = None
) -> Record:
    """Merge the work into the checkout, uncommitted unless asked. Raises `Conflict`, having changed nothing."""
    with holding(find_session(session_id)) as held:
        record = held.record
        _refuse_if_gone(held)
        if record.in_place:
            raise DispatchError(f"Session {record.id} worked in place, so any edits are already in your files.")
        if not record.files:
            raise DispatchError(f"Session {record.id} changed nothing, so there is nothing to apply.")
        if not (record.applies_as_it_is or force):
            raise DispatchError(
                f"Session {record.id} ended as {record.outcome}. "
                f"Read `dispatch diff {record.id}`, and pass --force to apply it anyway."
            )
        deliver(held, commit=commit, branch=branch, message=message)
        held.save()
        return record


def discard(session_id: str) -> Record:
    """Drop the workspace, the commits and the conversation. The record and patch stay until they are pruned."""
    with holding(find_session(session_id)) as held:
        record = held.record
        if record.in_place and record.files:
            raise DispatchError(f"Session {record.id} worked in place. `dispatch rewind {record.id}` undoes its edits.")
        if held.workspace:
            with suppress(DispatchError):  # its repository may be gone
                retire_workspace(held)
        housekeeping.forget(held)
        record.discarded, record.warnings = True, []
        held.save()
        return record


def rewind(session_id: str, turn: int | None = None) -> Record:
    """Return to the end of `turn` (0 is the start). With none, undo an apply or a run in place, or the last turn.

    The user's own later edits are kept; if they overlap, raises `Conflict`. Later turns stay, to rewind to.
    """
    with holding(find_session(session_id)) as held:
        _refuse_if_gone(held)
        meta, record = held.meta, held.record
        landing = meta.landing if record.applied else None
        if turn is None and not landing:
            if record.applied and meta.applied_branch:
                raise DispatchError(f"It went to a branch. To undo that, run `git branch -D {meta.applied_branch}`.")
            turn = 0 if record.in_place else _turn_result(held, meta.standing).follows
        record.warnings = []
        target = None if turn is None else _turn_result(held, turn)
        if landing:
            _undo_in_checkout(held, landing.after, landing.before, landing.commit)
            record.applied, meta.landing = False, None
        if target:
            _return_to(held, target)
        held.save()
        return record


def _refuse_if_gone(held: HeldSession) -> None:
    record = held.record
    if record.discarded:
        patch = f" Its patch is still at {record.patch}" if record.files else ""
        raise DispatchError(f"Session {record.id} was discarded.{patch}")
    catch_up(held)
    if held.meta.uncaptured and record.outcome == "lost":
        raise DispatchError(held.meta.uncaptured)


def _turn_result(held: HeldSession, number: int) -> TurnResult:
    base = held.meta.base
    start = TurnResult(number=0, base=base, commit=base, outcome="no_change", error=None, verify=Verify(), flagged=[])
    if found := next((turn for turn in (start, *held.meta.turns) if turn.number == number), None):
        return found
    raise DispatchError(f"Session {held.session.id} has no turn {number}. Choose from 0 to {held.record.turns}.")


def _undo_in_checkout(held: HeldSession, current: str, wanted: str, commit: str | None = None) -> None:
    repository = held.repository
    try:
        with checkout.exclusively(repository):
            landing = checkout.plan_landing(repository, current, wanted)
            if landing.before == landing.after and not held.record.in_place:
                held.record.warn("No file changed: none holds what the apply wrote. A stash or another branch may.")
            if commit and commit == repository.resolve("HEAD") and (parent := repository.resolve("HEAD^")):
                checkout.land_as_commit(repository, landing, commit, parent)
                return
            checkout.land(repository, landing)
            if commit:
                held.record.warn(f"The commit {commit[:12]} stays, so its undoing is an uncommitted change.")
    except Conflict as conflict:
        raise Conflict(
            f"{conflict}\nNothing was changed, as that would overwrite your later edits.", conflict.paths
        ) from None


def _return_to(held: HeldSession, turn: TurnResult) -> None:
    repository, meta, record = held.repository, held.meta, held.record
    base, commit = turn.base, turn.commit
    assert base
    assert commit
    assert meta.base
    assert meta.commit
    if record.in_place:
        # The present base holds the user's edits between turns, which must stay.
        base, commit = meta.base, repository.commit(repository.transplant(base, commit, onto=meta.base), meta.base)
        _undo_in_checkout(held, meta.commit, commit)
    retire_workspace(held)
    commits.rebase(held, base, commit)
    commits.describe(held, commit)
    meta.rewound_to = meta.standing = turn.number
    record.outcome, record.error, record.verify, record.flagged = turn.outcome, turn.error, turn.verify, turn.flagged
    if turn.number != record.turns:  # only the last turn's log is kept
        record.verify = replace(turn.verify, log=None)
    record.answer = record.apply_error = None
    if turn.landing:
        meta.landing, turn.landing, record.applied = turn.landing, None, True
    if applied := [str(other.number) for other in meta.turns if other.landing]:
        record.warn(
            f"Turn {applied[-1]} was applied, and is still in your files. To undo it, rewind to it and once more."
        )
