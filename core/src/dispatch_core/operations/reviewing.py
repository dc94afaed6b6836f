"""Recording what a reviewer said of a session's work."""

from contextlib import suppress

from dispatch_core.engine.held import HeldSession
from dispatch_core.engine.recovery import holding
from dispatch_core.engine.verdict.review_gate import hold_to_reviews, tree_of
from dispatch_core.operations.reading import current
from dispatch_core.sessions import reviews
from dispatch_core.sessions.record import Record, Rejection
from dispatch_core.sessions.store import find_session
from dispatch_core.support.errors import DispatchError


def record_review(session_id: str, commit: str | None, rejection: Rejection | None, command: str | None) -> Record:
    """Record a rejection of `commit`, or with none an approval. By default `commit` is where the work stands."""
    session = find_session(session_id)
    record, stored = current(session), HeldSession(session)
    if not (commit or record.outcome):
        raise DispatchError(f"Session {record.id} is still {record.state}. Run `dispatch wait {record.id}` first.")
    commit = commit or stored.meta.commit
    turn = next((turn.number for turn in stored.meta.turns if turn.commit == commit), -1)
    if record.outcome and commit == stored.meta.commit:
        turn = stored.meta.standing
    entry = reviews.Entry("rejected" if rejection else "approved", turn, tree_of(stored, commit), rejection, command)
    reviews.add_to_log(session, entry)

    with suppress(DispatchError), holding(session) as held:  # one that runs reads the log when its turn ends
        hold_to_reviews(held)
        held.save()
    return current(session)
