"""The start of a run: finding out what became of the last one's tasks."""

from msgspec import Struct

from dispatch_core import api
from dispatch_flows.plans.file.plan import PlanTask
from dispatch_flows.plans.state.outcomes import REPLACED, is_success, was_resumed, way_on
from dispatch_flows.plans.state.run_state import RunState
from dispatch_flows.plans.state.sessions import release_sessions
from dispatch_flows.plans.store.journal import Attempt
from dispatch_flows.running.control import Control


class OpenTasks(Struct):
    """Those whose needs have passed, and that have not passed themselves."""

    to_start: list[PlanTask] = []
    to_adopt: list[tuple[PlanTask, api.Record | None]] = []  # each with its session, unless that is on a cluster
    asking: list[PlanTask] = []


def take_over(run: RunState, control: Control) -> OpenTasks:
    progress, found = run.progress, OpenTasks()
    latest = {record.tags.get("attempt"): record for record in sorted(run.sessions, key=lambda record: record.id)}
    wanted = progress.open_tokens()
    of_tasks = (record for record in run.sessions if "attempt" in record.tags and not record.outcome)
    control.kill([record.id for record in of_tasks if record.tags["attempt"] not in wanted], REPLACED)
    run.journal.drop_step_logs(but=wanted)
    _release_passed(run)

    for task in progress.open_at_first:
        attempt = progress.attempt(task)
        record = latest.get(attempt.token) if attempt else None
        if attempt and attempt.cluster and attempt.state == "running":
            found.to_adopt.append((task, None))
        elif attempt and attempt.cluster and attempt.state == "needs_input":
            continue  # only an edit to its prompt can answer it
        elif attempt and record and task.spec.is_flow:
            _take_over_flow(task, attempt, api.session_if_kept(attempt.session) or record, found)
        elif attempt and record and not record.discarded:
            _take_over_session(run, task, attempt, record, found)
        else:
            found.to_start.append(task)
    return found


def _take_over_session(run: RunState, task: PlanTask, attempt: Attempt, record: api.Record, found: OpenTasks) -> None:
    is_news = attempt.state == "running" or was_resumed(attempt, record)
    if is_news and record.outcome in ("killed", "lost"):
        run.settle(task, attempt, record)  # so that the next try builds on its work
        found.to_start.append(task)
    elif is_news or is_success(record, task.spec):
        found.to_adopt.append((task, record))
    elif attempt.state == "needs_input":
        found.asking.append(task)
    else:
        found.to_start.append(task)


def _take_over_flow(task: PlanTask, attempt: Attempt, record: api.Record, found: OpenTasks) -> None:
    if way_on(attempt, record):
        found.to_adopt.append((task, record))
    elif attempt.state == "needs_input" and record.id == attempt.session and not record.discarded:
        found.asking.append(task)
    else:
        found.to_start.append(task)


def _release_passed(run: RunState) -> None:
    """Free the sessions of passed tasks, which a run that was killed may have left."""
    passed = {name for attempt in run.attempts.values() if attempt.state == "passed" for name in attempt.used}
    release_sessions(record.id for record in run.sessions if record.id in passed and not record.discarded)
