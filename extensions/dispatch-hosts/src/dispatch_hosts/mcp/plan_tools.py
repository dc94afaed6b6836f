"""The tools for plans. Imported only where the flows package is installed.

None approves a task, or takes an option that widens the sandbox. A plan's own file cannot widen it.
"""

from collections import Counter
from pathlib import Path
from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from dispatch_core import api, command
from dispatch_flows import api as flows
from dispatch_hosts.mcp.boundary import require_usual_job
from dispatch_hosts.mcp.caller import Caller
from dispatch_hosts.mcp.jobs import look_at
from dispatch_hosts.mcp.results import Result
from dispatch_hosts.mcp.tools import Background, Dollars, Folder, Offset, Tool

_MOST_PROBLEMS = 20
_TASKS_IN_A_PAGE = 30
# Those that want something of the host come first.
_ORDER = ("needs_approval", "needs_input", "failed", "running", "blocked", "ready", "waiting", "passed")


class Validity(Result, kw_only=True):
    valid: bool
    tasks: int | None = None
    problems: list[str] = []
    more_problems: int = 0


class Tasks(Result, kw_only=True):
    id: str
    outcome: str  # or the state, while there is none
    counts: dict[str, int]
    tasks: list[str]
    continues_at: int | None = None


class PlanValidate(Tool):
    """Check a plan: a TOML file of `[tasks.NAME]` tables. Each has `worker` and `prompt`, or `run` (a shell command),
    and may have `needs`, `verify`, `expect`, `only`, `each` (a glob, for {path}), `flow` (solve, race), `reviewer`
    and `approve`. `[defaults]` holds shared keys.
    """

    returns, only_reads = Validity, True
    file: str
    cwd: Folder = ""

    def call(self, caller: Caller) -> Result:
        found = flows.validate_plan(*_place(caller, self.file, self.cwd))
        problems = list(map(str, found.problems[:_MOST_PROBLEMS]))
        more = len(found.problems) - len(problems)
        return Validity(valid=found.valid, tasks=found.tasks, problems=problems, more_problems=more)


class PlanRun(Tool):
    """Run a plan's tasks that have not passed, side by side, then merge and verify them. Only the user can approve a
    task.
    """

    file: str
    cwd: Folder = ""
    jobs: Annotated[int, Meta(ge=1)] | UnsetType = UNSET
    max_cost: Dollars | UnsetType = UNSET
    background: Background = False

    def call(self, caller: Caller) -> Result | api.Job:
        try:
            plan = flows.read_plan(*_place(caller, self.file, self.cwd))
        except flows.InvalidPlan as error:
            count = command.counted(len(error.problems), "problem")
            raise api.DispatchError(f"The plan has {count}. `plan_validate` lists them. {error.problems[0]}") from None
        if earlier := _earlier_run(plan):
            require_usual_job(earlier, "resume")  # as this run would go on with its sessions
        is_users = earlier is not None and not caller.has_started(earlier)
        started = flows.start_plan(plan, parent=caller.conversation, **self.given("jobs", "max_cost"))
        job = api.find_job(started.id) if is_users else caller.new_job(started.id)
        return look_at(job) if self.background else job


class PlanStatus(Tool):
    """Each task's state and session, by the plan's `id` or `file`. Those that need you come first."""

    returns, only_reads = Tasks, True
    id: str | UnsetType = UNSET
    file: str | UnsetType = UNSET
    cwd: Folder = ""
    offset: Offset = 0

    def call(self, caller: Caller) -> Result:
        status, end = self._status(caller), self.offset + _TASKS_IN_A_PAGE
        tasks = sorted(status.tasks, key=lambda task: _ORDER.index(task.state))
        return Tasks(
            id=f"plan-{status.id}",
            outcome=status.outcome or status.state,
            counts=Counter(task.state for task in tasks),
            tasks=list(map(_task_line, tasks[self.offset : end])),
            continues_at=end if len(tasks) > end else None,
        )

    def _status(self, caller: Caller) -> flows.PlanStatus:
        if self.file and not self.id:
            return flows.plan_file_status(*_place(caller, self.file, self.cwd))
        if not self.id or self.file:
            raise api.DispatchError("Give either `id` or `file`.")
        job = caller.job(self.id)
        if not job.id.startswith("plan-"):
            raise api.DispatchError(f"{job.id} is not a plan. Use `show`.")
        return flows.plan_status(job.id)


def _place(caller: Caller, file: str, cwd: str) -> tuple[Path, Path]:
    """Return a plan's file and the folder that it is for, both inside the server's roots."""
    folder = caller.boundary.folder(cwd)
    return caller.boundary.file(folder / file), folder


def _earlier_run(plan: flows.Plan) -> api.Job | None:
    try:
        job = api.find_job(f"plan-{plan.id}")
    except api.DispatchError:
        return None
    return None if job.record().discarded else job


def _task_line(task: flows.TaskStatus) -> str:
    state = task.outcome if task.state in ("passed", "failed") and task.outcome else task.state
    parts = (command.one_line(task.name, 100), state, task.session, task.reason)
    return command.one_line("  ".join(filter(None, parts)), 400)


PLAN_TOOLS: list[type[Tool]] = [PlanValidate, PlanRun, PlanStatus]
