"""What can be done with a plan from Python. The commands, the MCP server and the dashboard all come through here."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.plans.file.plan import Plan
from dispatch_flows.plans.file.problems import Problem, problems_in
from dispatch_flows.plans.file.reading import plan_as_run, read_plan
from dispatch_flows.plans.job import PlanJob
from dispatch_flows.plans.reporting.status import PlanStatus, status_of
from dispatch_flows.plans.running.run import RunOptions
from dispatch_flows.plans.state.approvals import Approval, work_before
from dispatch_flows.plans.state.matching import as_the_next_run_finds
from dispatch_flows.running.control import Control
from dispatch_flows.running.verdict import Verdict

_POLL = 0.05


class Validation(Struct):
    valid: bool
    tasks: int | None
    problems: list[Problem]


def validate_plan(file: Path | str, cwd: Path | str | None = None) -> Validation:
    """Find every problem in a plan's file, as a plan for the repository that holds `cwd`."""
    try:
        return Validation(True, read_plan(file, cwd).size, [])
    except api.DispatchError as error:
        return Validation(False, None, problems_in(error))


def run_plan(
    source: Plan | Path | str, *, cwd: Path | str | None = None, control: Control | None = None, **options: Any
) -> Verdict:
    """Run what has not passed yet, in this process. The verdict is the merged session's, with the plan's outcome.

    `options` are the fields of `RunOptions`, such as `jobs`, `max_cost` and `apply`.
    """
    plan, chosen = _read(source, cwd), RunOptions(**options)
    job = PlanJob.of(plan.id)
    state = job.state_for(plan, chosen)
    return Verdict.of(job.run_here(state, lambda: job.run_read_plan(plan, chosen, control or Control())))


def start_plan(source: Plan | Path | str, *, cwd: Path | str | None = None, **options: Any) -> api.Record:
    """As `run_plan`, in a process that outlives this one. Returns the job's record once it is under way."""
    plan = _read(source, cwd)
    job = PlanJob.of(plan.id)
    return job.start(job.state_for(plan, RunOptions(**options)))


def plan_status(plan_id: str) -> PlanStatus:
    """Return how a plan's latest run stands, whatever has become of its file since."""
    return PlanJob.of(plan_id).status()


def plan_file_status(source: Plan | Path | str, cwd: Path | str | None = None) -> PlanStatus:
    """Return how the next run would find the plan, as its file is now. While one is under way, return that run's."""
    plan = _read(source, cwd)
    job = PlanJob.of(plan.id)
    if job.folder.is_running() and job.journal.read_header():
        return replace(job.status(), file=plan.shown_as)
    return status_of(as_the_next_run_finds(plan))


def stop_plan(plan_id: str) -> bool:
    """Stop a plan's run and its tasks. Returns once they are gone, and says if there were any."""
    return PlanJob.of(plan_id).stop()


def discard_plan(plan_id: str) -> api.Record:
    """Drop a plan's progress, commits and workspaces. Its latest run can still be read."""
    return api.discard(PlanJob.of(plan_id).id)


def awaited_approvals(plan_id: str, *tasks: str) -> list[Approval]:
    """Return the approvals that these tasks wait for, or with no name the only one. Refuses any other request."""
    status = plan_status(plan_id)
    waiting = {approval.task: approval for approval in status.approvals}
    names = command.name_some(list(waiting), 20)
    if not waiting:
        raise api.DispatchError(f"No task of {status.name} waits for approval. `dispatch plan status` shows why.")
    if not tasks and len(waiting) > 1:
        raise api.DispatchError(f"Several tasks wait for approval: {names}. Name those that you approve.")
    for task in tasks:
        if task not in waiting:
            raise api.DispatchError(f"'{command.one_line(task)}' does not wait for approval. These do: {names}.")
    return [waiting[task] for task in tasks or waiting]


def approval_patch(plan_id: str, task: str) -> str:
    """Return the patch of the work that a task would build on."""
    return work_before(plan_as_run(plan_id), task)


def approve_plan(plan_id: str, *tasks: str, stamp: str | Sequence[str] | None = None) -> api.Record:
    """Record a person's approval, and let the plan go on. Call it only for a person. Returns the job's record.

    `stamp` is that of each `Approval` that they were shown. If the task or the work has changed since, it is refused.
    """
    if api.is_inside_session():
        raise api.DispatchError("Only a person can approve a plan's task, and this command was started by a worker.")
    job, approvals = PlanJob.of(plan_id), awaited_approvals(plan_id, *tasks)
    seen = [stamp] if isinstance(stamp, str) else stamp
    if seen is not None and (stale := [approval.task for approval in approvals if approval.stamp not in seen]):
        raise api.DispatchError(f"{command.name_some(stale)} has changed since you looked. Look again, and approve.")
    for approval in approvals:
        job.journal.approve(approval.task, approval.stamp)
    given = {approval.stamp for approval in approvals}
    while True:  # a run that is under way may be about to end without having seen the approval
        is_running, header = job.folder.is_running(), job.journal.read_header()
        if not header or given.isdisjoint(header.awaited.values()):
            return job.record()
        if not is_running:
            return job.go_on_as_approved()
        time.sleep(_POLL)


def _read(source: Plan | Path | str, cwd: Path | str | None) -> Plan:
    return source if isinstance(source, Plan) else read_plan(source, cwd)
