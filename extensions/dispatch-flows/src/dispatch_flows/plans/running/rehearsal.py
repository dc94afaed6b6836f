"""Refusing now, and not an hour into the run, what cannot work."""

import shlex

from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.plans.assignment import core_task
from dispatch_flows.plans.cluster.connection import check_cluster
from dispatch_flows.plans.cluster.staffing import helpers_of
from dispatch_flows.plans.file.plan import Plan, PlanTask
from dispatch_flows.plans.state.approvals import refuse_dropped_approvals
from dispatch_flows.plans.state.progress import Progress
from dispatch_flows.plans.store.journal import PlanJournal, busy_cluster
from dispatch_flows.running.control import Control
from dispatch_flows.settings import AUTO
from dispatch_flows.steps import workers
from dispatch_flows.steps.tasks import for_reading


def rehearse(plan: Plan, max_cost: float | None, cluster: str | None) -> None:
    attempts = PlanJournal(plan.id).read_attempts()
    if (address := busy_cluster(attempts)) and address != cluster:
        raise api.DispatchError(
            f"An earlier run left tasks on the cluster at {address}, and they would be paid for twice. "
            f"Pass --cluster {shlex.quote(address)} to adopt them, or end them with `dispatch plan stop`."
        )
    refuse_dropped_approvals(plan)
    progress, checked = Progress(plan, attempts), set()
    for task in plan.tasks():
        spec = task.spec
        limit = max_cost if spec.max_cost is None else spec.max_cost
        choice = str((spec.kind, spec.worker, spec.planner, spec.reviewer, spec.model, spec.effort, limit is None))
        if spec.kind == "race":  # which also rests on what would verify it
            choice = task.group.name
        if choice in checked or spec.hold or spec.does_no_work or progress.has_passed(task):
            continue
        checked.add(choice)
        try:
            if cluster is None:
                _check_task(plan, task, Control(limit))
            else:
                helpers_of(spec)
        except api.DispatchError as error:
            raise api.DispatchError(f"{task.name}: {error}") from None
    if cluster is not None:
        check_cluster(cluster)


def _check_task(plan: Plan, task: PlanTask, control: Control) -> None:
    """Refuse a worker that is not installed, lacks its key, or has no price when there is a limit to keep."""
    spec, work = task.spec, core_task(plan, task)
    if spec.run:
        api.rehearse(work)
    elif spec.kind == "race":
        if len(workers.choose_workers(spec.worker or [AUTO], work, control)) < 2:
            raise api.DispatchError('A race needs two workers. Give a list, such as worker = ["A", "B"].')
        if not api.verify_commands(work):
            raise api.DispatchError("Only a pass can win a race, and nothing would verify one. Give it a 'verify'.")
    else:
        workers.choose_workers(spec.worker, work, control)
    reading = replace(for_reading(work, work.prompt, task.title), model=None, effort=None)
    workers.rehearse([*spec.planner, *spec.reviewer], reading, control)
