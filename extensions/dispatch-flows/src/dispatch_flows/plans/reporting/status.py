"""How a plan stands, from its tasks, its journal and its sessions. Reading takes no lock and writes nothing."""

from functools import reduce
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.plans.file import graph
from dispatch_flows.plans.file.plan import Plan, PlanTask
from dispatch_flows.plans.file.schema import Kind
from dispatch_flows.plans.reporting.estimates import Estimate, estimates, weights
from dispatch_flows.plans.state.approvals import Approval, awaited
from dispatch_flows.plans.state.outcomes import take_back_rejected, update_attempt, update_result, was_resumed, way_on
from dispatch_flows.plans.state.progress import Progress
from dispatch_flows.plans.store.journal import Attempt, PlanJournal, Result, busy_cluster

TaskState = Literal["waiting", "ready", "running", "needs_input", "needs_approval", "passed", "failed", "blocked"]
PlanState = Literal["running", "finished", "unfinished", "discarded"]

_NO_WORKER = {"shell": "shell", "approval": "you"}


class TaskStatus(Struct, kw_only=True):
    name: str
    title: str
    group: str
    kind: Kind = "worker"
    paths: list[str] = []  # of `each`
    needs: list[str]  # groups
    wave: int
    state: TaskState = "waiting"
    outcome: api.Outcome | None = None
    reason: str | None = None  # for people: the question, the failure, or what it waits for
    error: api.Error | None = None
    blocked_by: str | None = None  # the task further up that stopped short
    session: str | None = None
    host: str | None = None  # of a cluster; the session is there
    worker: str
    commit: str | None = None
    step: str | None = None
    steps: list[api.Step] = []  # the sessions of a flow
    seconds: float | None = None
    usage: api.Usage = field(default_factory=api.Usage)  # of every try
    estimate: Estimate


class PlanStatus(Struct, kw_only=True):
    schema: int = 1
    id: str
    name: str
    file: str
    repository: str
    running: bool
    state: PlanState = "unfinished"
    discarded: bool = False
    file_changed: bool = False  # since the run that this shows
    cluster: str | None = None  # the address of the one that has or had its unfinished tasks
    outcome: api.Outcome | None = None  # None while there is more to run
    error: api.Error | None = None
    tasks: list[TaskStatus]
    critical_path: list[str]  # groups, among those that have yet to pass
    usage: api.Usage
    approvals: list[Approval] = []  # those that are awaited now
    result: api.Record | None = None  # the merge of the tasks that have passed
    partial: bool = False  # `result` lacks some tasks, so its own outcome is no success of the plan
    conflict: api.Error | None = None  # why the tasks that have passed could not be merged

    def having(self, *states: TaskState) -> list[TaskStatus]:
        return [task for task in self.tasks if task.state in states]

    @property
    def succeeded(self) -> bool:
        return self.outcome is not None and api.EXIT_CODES[self.outcome] == 0

    @property
    def stuck(self) -> list[TaskStatus]:
        """The tasks that stopped short themselves."""
        stopped = self.having("needs_input", "needs_approval", "failed", "blocked")
        return [task for task in stopped if not task.blocked_by]

    def end_as(self, outcome: api.Outcome | None, error: api.Error | None) -> None:
        self.outcome, self.error = outcome, error
        if outcome:
            self.state = "finished"


def status_of(plan: Plan, *, running: bool | None = None, estimated: dict[str, Estimate] | None = None) -> PlanStatus:
    journal = PlanJournal(plan.id)
    if running is None:
        running = journal.folder.is_running()
    header, attempts, estimated = journal.read_header(), journal.read_attempts(), estimated or estimates(plan)
    if not running:
        take_back_rejected(attempts)
    steps = {task.name: _catch_up(task, attempts, running) for task in plan.tasks() if task.name in attempts}
    progress = Progress(plan, attempts, journal.approved())
    approvals = awaited(progress, header)
    tasks = _tasks(plan, progress, estimated, {approval.task for approval in approvals})
    for task in tasks:
        if task.name in attempts:
            task.step, task.usage = steps[task.name], attempts[task.name].usage

    left = {task.group for task in tasks if task.state != "passed"}
    path = graph.longest_path(plan.needs, {name: w if name in left else 0 for name, w in weights(estimated).items()})
    status = PlanStatus(
        id=plan.id,
        name=plan.title,
        file=plan.shown_as,
        repository=str(plan.repository.root),
        running=running,
        state="running" if running else "unfinished",
        approvals=approvals,
        cluster=_cluster_of(tasks, attempts),
        tasks=tasks,
        critical_path=[name for name in path if name in left],
        usage=reduce(api.Usage.plus, (attempt.usage for attempt in attempts.values()), api.Usage()),
    )
    result = header.result if header else None
    if result and result.stamp != progress.result_stamp():  # it is a merge of other work
        result = None
    if result and (merge := api.session_if_kept(result.session)):
        update_result(result, merge)
        if not merge.discarded:
            status.result = merge
            status.partial = len(status.having("passed")) < len(tasks)
    elif result and result.error and result.error.kind == "conflict":
        status.conflict = result.error
    if not (running or status.having("ready", "running")):
        status.end_as(*_ending(status, result))
    return status


def _catch_up(task: PlanTask, attempts: dict[str, Attempt], running: bool) -> str | None:
    """Take in what the session has done since the journal was written, and say what it is doing now."""
    attempt = attempts[task.name]
    if attempt.state == "passed" or attempt.cluster:
        return None
    record = api.session_if_kept(attempt.session)
    if record and (attempt.state == "running" or was_resumed(attempt, record)):
        if task.spec.is_flow:
            return _catch_up_on_flow(attempt, record, running)
        update_attempt(attempt, record, task.spec)
        if running:
            attempt.state = "running"  # the run may yet hand it to another worker
        return record.step or record.state
    never_started = attempt.state == "running" and not running
    unanswerable = attempt.state == "needs_input" and (not record or record.discarded)
    if never_started or unanswerable:
        attempt.stamp = ""  # it counts no more, but what it used does
    return None


def _catch_up_on_flow(attempt: Attempt, record: api.Record, running: bool) -> str | None:
    """Do as `_catch_up` does for a flow. No one session's verdict settles it, so it runs or is ready to go on."""
    goes_on = way_on(attempt, record)
    attempt.used[record.id] = record.usage
    for step in attempt.steps:
        if not step.outcome and (session := api.session_if_kept(step.session)):
            step.outcome, step.usage, step.seconds = session.outcome, session.usage, session.seconds
    if not record.outcome or (running and goes_on):
        attempt.state, attempt.outcome, attempt.error = "running", None, None
        return f"{record.tags.get('role')}: {record.step or record.state}"
    if goes_on or attempt.state == "running":
        attempt.stamp = ""
    return None


def _cluster_of(tasks: list[TaskStatus], attempts: dict[str, Attempt]) -> str | None:
    """Find the cluster that the next run belongs on. One on which a task was lost may be gone."""
    unfinished = (attempts[task.name] for task in tasks if task.name in attempts and task.state != "passed")
    used = (attempt.cluster for attempt in unfinished if attempt.cluster and attempt.outcome != "lost")
    return busy_cluster(attempts) or next(used, None)


def _tasks(plan: Plan, progress: Progress, estimated: dict[str, Estimate], to_approve: set[str]) -> list[TaskStatus]:
    waves, lines = graph.waves(plan.needs), []
    blockers: dict[str, str] = {}  # for each group, a task that keeps it from passing
    for task in plan.tasks():
        group = task.group.name
        line = TaskStatus(
            name=task.name,
            title=task.title,
            group=group,
            needs=task.spec.needs,
            wave=waves[group],
            kind=task.spec.kind,
            paths=task.paths,
            worker=_NO_WORKER.get(task.spec.kind) or ",".join(task.spec.worker) or "auto",
            estimate=estimated[group],
        )
        if group in to_approve and not progress.has_passed(task):
            line.state, line.error = "needs_approval", api.Error("approval", "It waits for your approval.")
        else:
            _fill_in_state(line, task, progress, next((blockers[one] for one in line.needs if one in blockers), None))
        if line.blocked_by or line.state in ("failed", "blocked"):
            blockers.setdefault(group, line.blocked_by or line.name)
        lines.append(line)
    return lines


def _fill_in_state(line: TaskStatus, task: PlanTask, progress: Progress, blocked_by: str | None) -> None:
    if task.spec.done:
        line.state, line.reason, line.blocked_by = "passed", "marked as done", blocked_by
    elif task.spec.hold and not progress.has_passed(task):
        line.state, line.reason = "blocked", f"on hold: {task.spec.hold}"
    elif task.spec.kind == "approval" and progress.has_passed(task):
        line.state, line.reason = "passed", "approved"
    elif attempt := progress.attempt(task):
        line.state, line.outcome, line.error = attempt.state, attempt.outcome, attempt.error
        line.reason = attempt.error.message if attempt.error else None
        line.session, line.host, line.steps = attempt.session, attempt.host, attempt.steps
        if attempt.worker and not task.spec.run:
            line.worker = attempt.worker
        line.commit, line.seconds = attempt.commit, attempt.seconds
        if attempt.state == "passed":  # by now the history holds the answer, which is no estimate
            line.estimate = replace(line.estimate, tokens=attempt.estimated_tokens)
    elif blocked_by:
        line.state, line.blocked_by, line.reason = "blocked", blocked_by, f"needs {blocked_by}"
    elif progress.stamp(task.group):
        line.state = "ready"


def _ending(status: PlanStatus, result: Result | None) -> tuple[api.Outcome | None, api.Error | None]:
    """Decide the outcome: by the first failure, a conflict, a question or a hold, and only then the merged result."""
    if not (stuck := status.stuck):
        if result:
            return result.outcome, result.error
        return None, None
    failed = [task for task in stuck if task.state == "failed"]
    conflicts = [task for task in stuck if task.state == "blocked" and task.error]
    if status.conflict and not (failed or conflicts):
        return "verify_failed", status.conflict
    first = (failed or conflicts or stuck)[0]
    error = first.error or api.Error("hold", first.reason or "")
    named = replace(error, message=command.one_line(f"{first.name}: {error.message}", 2000))
    if failed:
        return first.outcome, named
    if conflicts:
        return "verify_failed", named
    return "needs_input", named
