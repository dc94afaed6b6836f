"""How every flow opens and closes."""

from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.ranking.categories import checked_category
from dispatch_flows.running.control import Control
from dispatch_flows.running.sessions import CHANGED_BY_THE_USER, has_changed_since
from dispatch_flows.running.verdict import Verdict, apply_result, new_flow_id


def open_flow(kind: str, task: api.Task, caller: Control | None, category: str | None = None) -> Control:
    """Make the flow's own control, whose budget is the task's limit, within its caller's."""
    if task.apply and task.is_read_only:
        raise api.DispatchError("A read-only run has nothing to --apply. Leave one of the two out.")
    tags = {"flow": new_flow_id(), "flow_kind": kind}
    if category := checked_category(category):
        tags["category"] = category
    budget = task.max_cost
    if budget is None:
        budget = api.load_settings(task.folder).max_cost
    return (caller or Control()).within(budget, tags=tags)


def close_flow(verdict: Verdict, task: api.Task, control: Control) -> Verdict:
    """Add the account of the whole flow to its verdict, and apply the result if the task asks for that."""
    if verdict.succeeded and verdict.files and has_changed_since(verdict):
        verdict = left_to_the_user(verdict)
    verdict = replace(control.accounted(verdict), notes=control.notes)
    if not task.apply:
        return verdict
    stop = control.stopped
    return apply_result(verdict, was_cancelled=stop is not None and stop.kind == "user")


def stopped_verdict(stop: api.Stopped, latest: api.Record | None = None) -> Verdict:
    """Make the verdict of a flow that could not take its next step. `latest` holds its work so far."""
    if latest and stop.error is CHANGED_BY_THE_USER:
        return left_to_the_user(latest)
    if latest:
        return Verdict.of(latest, outcome=stop.outcome, error=stop.error)
    return Verdict.without_session(stop.outcome, stop.error, next="dispatch rank" if stop.error.retry_at else None)


def left_to_the_user(work: api.Record) -> Verdict:
    """Make the verdict of a flow whose session no longer holds what the flow verified and reviewed."""
    return Verdict.of(work, outcome="killed", error=CHANGED_BY_THE_USER, next=f"dispatch show {work.id}")
