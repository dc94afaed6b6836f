"""What becomes of a session's work: apply it, discard it, or wind it back."""

from collections.abc import Sequence
from contextlib import suppress

from dispatch_core.delivery.parts import Part
from dispatch_core.engine import housekeeping
from dispatch_core.engine.held import HeldSession
from dispatch_core.engine.recovery import catch_up, holding
from dispatch_core.engine.verdict.merged import unverified_merge
from dispatch_core.engine.verdict.review_gate import hold_to_reviews
from dispatch_core.engine.work.applying import CommitOptions, apply_work
from dispatch_core.engine.work.commit_message import full_message
from dispatch_core.engine.work.retiring import retire_workspace
from dispatch_core.engine.work.rewinding import Others, return_in_place, return_to, undo_apply
from dispatch_core.engine.work.settling import refuse_unsettled
from dispatch_core.sessions.meta import TurnResult
from dispatch_core.sessions.record import Record, Verify
from dispatch_core.sessions.store import find_session
from dispatch_core.support.errors import Conflict, DispatchError


def apply(
    session_id: str,
    *,
    force: bool = False,
    commit: bool = False,
    branch: str | None = None,
    message: str | None = None,
    no_verify: bool = False,
    unattended: bool = False,
    seen: str | None = None,
    warnings: Sequence[str] = (),
    parts: Sequence[Part] = (),
) -> Record:
    """Merge the work into the checkout, uncommitted unless asked. Raises `Conflict`, having changed nothing.

    Pass `unattended` when no person has seen the patch. One with `hazards` that `only` did not name is then refused.
    `warnings` go into the record, or into the conflict that they may explain.
    """
    with holding(find_session(session_id)) as held:
        record = held.record
        record.require_revision(seen)
        _refuse_if_gone(held)
        hold_to_reviews(held)
        if record.in_place:
            raise DispatchError(f"Session {record.id} worked in place, so any edits are already in your checkout.")
        if record.verifies:
            raise DispatchError(f"Session {record.id} only verified {record.verifies}, so it has nothing to apply.")
        if not record.files:
            raise DispatchError(f"Session {record.id} changed nothing, so there is nothing to apply.")
        if not force:
            record.require_accepted(record.id, f"Session {record.id}")
        options = None
        if commit or branch is not None:
            options = CommitOptions(branch, message or full_message(record), no_verify, parts)
        is_unverified = branch is None and not record.applied and unverified_merge(held)
        try:
            apply_work(held, options, unattended=unattended)
        except Conflict as conflict:
            raise Conflict("\n".join([*warnings, str(conflict)]), conflict.paths) from None
        record.warn(*warnings)
        if is_unverified:
            record.warn(
                "Your checkout has changed since the verdict, so the merged result was not verified. "
                f"To check it: dispatch verify {record.id}"
            )
        if is_unverified or warnings:
            held.save()
        return record


def is_merge_unverified(session_id: str) -> bool:
    """Whether an apply would now leave other files than those that the verdict was about."""
    with holding(find_session(session_id)) as held:
        _refuse_if_gone(held)
        return bool(unverified_merge(held))


def discard(session_id: str, seen: str | None = None) -> Record:
    """Drop the workspace, the commits and the conversation. The record and patch stay until they are pruned."""
    with holding(find_session(session_id)) as held:
        record = held.record
        record.require_revision(seen)
        if record.in_place and record.files:
            raise DispatchError(f"Session {record.id} worked in place. `dispatch rewind {record.id}` undoes its edits.")
        if held.workspace:
            with suppress(DispatchError):  # its repository may be gone
                retire_workspace(held)
        housekeeping.forget(held)
        record.discarded, record.warnings = True, []
        held.save()
        return record


def rewind(
    session_id: str, turn: int | None = None, *, others: Others | None = None, seen: str | None = None
) -> Record:
    """Return to the end of `turn` (0 is the start). With none, undo an apply or a run in place, or the last turn.

    The user's own later edits are kept; if they overlap, raises `Conflict`. Later turns stay, to rewind to.
    In place, `others` says what to do with changes that are not known to be the worker's. Without it they conflict.
    """
    if others not in (None, "keep", "undo"):
        raise DispatchError(f"`others` is {others!r}. Give 'keep' or 'undo'.")
    with holding(find_session(session_id)) as held:
        held.record.require_revision(seen)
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
            undo_apply(held, landing)
        if target and record.in_place:
            return_in_place(held, target, others)
        elif target:
            refuse_unsettled(held)
            return_to(held, target)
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
