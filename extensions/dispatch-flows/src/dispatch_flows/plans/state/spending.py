"""What a run had spent before it was resumed."""

from dispatch_core import api
from dispatch_flows.plans.state.outcomes import way_on
from dispatch_flows.plans.store.journal import Attempt, PlanJournal


def spent_since(first_id: str, journal: PlanJournal) -> float:
    """Add up the sessions from this id on, less those that the run will adopt, and count as it does so."""
    spent = 0.0
    for attempt in journal.read_attempts().values():
        adopted = _to_be_adopted(attempt)
        for session_id, usage in attempt.used.items():
            if session_id >= first_id and session_id not in adopted:
                record = None if attempt.cluster else api.session_if_kept(session_id)
                spent += (record.usage if record else usage).cost_usd or 0
    return spent


def _to_be_adopted(attempt: Attempt) -> set[str | None]:
    if attempt.is_on_cluster:
        return {attempt.session}
    if attempt.cluster or attempt.state == "passed":
        return set()
    record = api.session_if_kept(attempt.session)
    if attempt.steps:
        way = way_on(attempt, record)
        if way == "replay":
            return {step.session for step in attempt.steps}
        return {attempt.session} if way else set()
    if not record or record.discarded or record.outcome in ("killed", "lost"):
        return set()
    is_open = attempt.state in ("running", "needs_input") or record.turns > attempt.turns
    return {attempt.session} if is_open else set()
