"""Holding a session's verdict to its reviews: a rejection stands until a reviewer approves."""

from contextlib import suppress

from msgspec.structs import replace

from dispatch_core.engine.held import HeldSession
from dispatch_core.sessions import history, reviews
from dispatch_core.sessions.record import Error, Rejection
from dispatch_core.support.errors import DispatchError

_REWORKED = "No reviewer has approved the change since this rejection:"


def hold_to_reviews(held: HeldSession) -> None:
    """Put what the reviews say on top of the verdict that the checks gave. An outcome that is already worse stays."""
    if not (log := review_log(held)):
        return
    record, outcome_before = held.record, held.record.outcome
    if record.error and record.error.kind == "review":
        _take_rejection_off(held)
    standing = _standing(held, log)
    record.rejection, record.awaits_review = standing.rejection, standing.awaits_review
    record.review_command = standing.command and standing.command.replace("{id}", record.verifies or record.id)

    rejection = record.rejection
    if rejection and record.files and (record.succeeded or record.outcome in ("checks_changed", "suspect")):
        record.error = Error("review", f"{_REWORKED} {rejection.reason}" if rejection.is_reworked else rejection.reason)
        if record.succeeded:
            record.outcome = "rejected"
    if record.outcome and record.outcome != outcome_before:
        with suppress(DispatchError, OSError):  # the verdict matters more
            history.amend_outcome(record.id, held.meta.standing, record.outcome)


def review_log(held: HeldSession) -> list[reviews.Entry]:
    """Return the session's reviews, oldest first. Format 1 kept a rejection as the error of its turn."""
    in_turns = [
        reviews.Entry("rejected", turn.number, tree_of(held, turn.commit), Rejection(turn.error.message))
        for turn in held.meta.turns
        if turn.error and turn.error.kind == "review"
    ]
    return in_turns + reviews.read_log(held.session)


def inherited_log(earlier: HeldSession) -> list[reviews.Entry]:
    """Return the entries with which a new session begins, if it builds on this one's work."""
    log = review_log(earlier)
    if not log or _standing(earlier, log) == reviews.Standing():
        return []
    return [replace(entry, turn=0) for entry in log if entry.kind != "approved"]


def tree_of(held: HeldSession, commit: str | None) -> str | None:
    """Return the commit's tree, or None if its repository is out of reach."""
    with suppress(DispatchError):
        return held.repository.tree(commit) if commit else None
    return None


def _standing(held: HeldSession, log: list[reviews.Entry]) -> reviews.Standing:
    lineage = [turn.number for turn in held.meta.lineage()]
    return reviews.standing(log, tree_of(held, held.meta.commit), lineage)


def _take_rejection_off(held: HeldSession) -> None:
    record, lineage = held.record, held.meta.lineage()
    record.error = None
    if record.outcome == "rejected" and lineage:
        record.outcome = lineage[0].outcome
    if record.outcome == "rejected":  # format 1 wrote it over the checks' own outcome
        record.outcome = "unproven" if record.verify.status == "passed" else "done"
