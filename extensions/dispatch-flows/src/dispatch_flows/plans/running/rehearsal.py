"""Refusing now, and not an hour into the run, what cannot work."""

import shlex

from dispatch_core import api
from dispatch_flows.plans.assignment import core_task
from dispatch_flows.plans.cluster.connection import check_cluster
from dispatch_flows.plans.file.plan import Plan
from dispatch_flows.plans.state.progress import Progress
from dispatch_flows.plans.store.journal import PlanJournal, busy_cluster
from dispatch_flows.running.control import Control
from dispatch_flows.steps.workers import choose_workers


def rehearse(plan: Plan, max_cost: float | None, cluster: str | None) -> None:
    attempts = PlanJournal(plan.id).read_attempts()
    if (address := busy_cluster(attempts)) and address != cluster:
        raise api.DispatchError(
            f"An earlier run left tasks on the cluster at {address}, and they would be paid for twice. "
            f"Pass --cluster {shlex.quote(address)} to adopt them, or end them with `dispatch plan stop`."
        )
    if cluster is not None:
        check_cluster(cluster)
    else:
        _check_workers(plan, Progress(plan, attempts), max_cost)


def _check_workers(plan: Plan, progress: Progress, max_cost: float | None) -> None:
    """Refuse a worker that is not installed, lacks its key, or has no price when there is a limit to keep."""
    checked = set()
    for task in plan.tasks():
        spec = task.spec
        limit = max_cost if spec.max_cost is None else spec.max_cost
        choice = (*spec.worker, spec.model, spec.effort, limit is None)
        if choice not in checked and not (spec.hold or progress.has_passed(task)):
            checked.add(choice)
            try:
                choose_workers(spec.worker, core_task(plan, task), Control(limit))
            except api.DispatchError as error:
                raise api.DispatchError(f"{task.name}: {error}") from None
