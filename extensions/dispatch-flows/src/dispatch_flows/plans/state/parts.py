"""A plan's merged result, taken apart into the work of its tasks."""

from dispatch_core import api
from dispatch_flows.plans.file.plan import Plan
from dispatch_flows.plans.state.messages import task_message
from dispatch_flows.plans.store.journal import PlanJournal


def parts_of(plan: Plan, merge: api.Record) -> list[api.Part]:
    """List the tasks whose work the merge adds to its base, each after its needs. Work applied earlier is left out."""
    attempts = PlanJournal(plan.id).read_attempts()
    added = set(plan.repository.git("rev-list", str(merge.commit), f"^{merge.base}").split())
    parts = []
    for task in plan.tasks():
        attempt = attempts.get(task.name)
        if attempt and attempt.state == "passed" and attempt.has_work and attempt.commit in added:
            part = api.Part(
                name=task.name,
                message=task_message(task, attempt),
                before=attempt.start,
                after=str(attempt.commit),
                outcome=str(attempt.outcome),
                worker=None if task.spec.run else attempt.worker,
                holds_key=attempt.holds_key,
            )
            parts.append(part)
    return parts
