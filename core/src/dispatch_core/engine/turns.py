"""Closing a turn: its entry in the session and in the history, and the verdict."""

import time
from itertools import takewhile
from typing import TYPE_CHECKING

import msgspec

from dispatch_core.engine.commands.log import TAIL_BYTES, TAIL_LINES
from dispatch_core.engine.endings import Ending
from dispatch_core.engine.held import HeldSession
from dispatch_core.engine.progress import Progress
from dispatch_core.engine.verdict.review_gate import hold_to_reviews
from dispatch_core.sandbox.temporary import remove_temporary_folders
from dispatch_core.sessions import history
from dispatch_core.sessions.meta import Meta, OwnFailures, TurnResult
from dispatch_core.sessions.record import Record, Usage, Verify, now
from dispatch_core.sessions.transcript import TurnEnded
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import read_tail
from dispatch_core.support.text import last_lines

if TYPE_CHECKING:
    import sqlite3


def end_turn(
    held: HeldSession, ending: Ending, progress: Progress, began: float, database: "sqlite3.Connection | None" = None
) -> None:
    """Write down how the current turn ended. `database` is the history, if it is already open."""
    record, meta = held.record, held.meta
    if record.state == "verifying" and not record.verify.status:
        record.verify = _unfinished_verify(held)
    used = record.usage.minus(meta.usage)
    meta.usage, meta.conversation_usage = record.usage, meta.conversation_usage.plus(used)
    result = TurnResult(
        number=record.turns,
        follows=min(meta.standing, record.turns - 1),
        base=meta.base,
        commit=meta.commit,
        outcome=ending.outcome,
        error=ending.error,
        verify=record.verify,
        flagged=record.flagged,
        evidence=record.evidence,
        commit_message=record.commit_message,
        own_failures=ending.own_failures,
    )
    others = [turn for turn in meta.turns if turn.number != result.number]
    is_new = len(others) == len(meta.turns)
    meta.turns, meta.standing = [*others, result], result.number
    held.session.write_meta(meta)
    progress.tell(TurnEnded(record.turns, ending.outcome, meta.commit))
    try:
        if is_new and held.spec.backend:
            history.add_turn(_past_turn(held, ending, used, began), database)
    except (DispatchError, OSError) as error:
        record.warn(f"This turn is missing from the history. {error}")


def conclude(held: HeldSession, ending: Ending) -> None:
    """Remove the run's temporary files and fill in the verdict. `save` makes it public."""
    remove_temporary_folders(held.session.id)
    record, uncaptured = held.record, held.meta.uncaptured
    record.state, record.outcome, record.error = "finished", ending.outcome, ending.error
    record.step, record.finished_at = None, now()
    hold_to_reviews(held)
    if uncaptured and not (ending.error and ending.error.message == uncaptured):
        record.warn(uncaptured)


def _unfinished_verify(held: HeldSession) -> Verify:
    """Return what verify had printed when it was stopped. It has no status."""
    log = held.session.folder / "verify.log"
    if not log.exists():
        return Verify()
    return Verify(tail=last_lines(read_tail(log, TAIL_BYTES), TAIL_LINES), log=str(log))


def _past_turn(held: HeldSession, ending: Ending, used: Usage, began: float) -> history.PastTurn:
    record, error, identity = held.record, ending.error, held.spec.identity
    return history.PastTurn(
        session=record.id,
        turn=record.turns,
        ended_at=time.time(),
        seconds=time.time() - began,
        backend=record.backend,
        model=record.model,
        requested_model=held.spec.worker.model,
        repository=record.repository,
        outcome=ending.outcome,
        error_kind=_error_kind(ending, record),
        retry_at=error.retry_at.timestamp() if error and error.retry_at else None,
        verify_status=record.verify.status,
        input_tokens=used.input_tokens,
        cached_tokens=used.cached_tokens,
        output_tokens=used.output_tokens,
        cost_usd=used.cost_usd,
        premium_requests=used.premium_requests,
        billing=used.billing,
        partial=used.partial,
        tags=msgspec.json.encode(record.tags).decode(),
        endpoint=identity.endpoint if identity else None,
        account=identity.account if identity else None,
    )


def _error_kind(ending: Ending, record: Record) -> str | None:
    """Return the kind of error to store in the history.

    `old_failures` marks a red verify that says nothing of the worker.
    """
    if ending.error:
        return ending.error.kind
    if ending.outcome == "verify_failed" and record.evidence and record.evidence.has_only_old_failures:
        return "old_failures"
    return None


def earlier_failures(meta: Meta) -> list[OwnFailures]:
    """The worker's own failing tests in each turn that the work has come through."""
    since_the_apply = takewhile(lambda turn: not turn.landing, meta.lineage())
    return [turn.own_failures for turn in since_the_apply if turn.own_failures]
