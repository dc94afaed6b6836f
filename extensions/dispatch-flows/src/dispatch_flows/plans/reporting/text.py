"""A plan's state in words."""

import shlex
from collections import Counter

from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.plans.reporting.status import PlanStatus, TaskStatus

MARKS = {
    "passed": "✓", "failed": "✗", "blocked": "■", "needs_input": "?", "needs_approval": "?", "running": "▶",
    "ready": "○", "waiting": "·",
}  # fmt: skip
STATUS_COLUMNS = ("TASK", "STATE", "WORKER", "SESSION", "TIME", "EST. TOKENS", "TOKENS", "COST", "")
_MOST_LINES, _MOST_STUCK = 20, 6
_COUNTED_AS = {
    "running": "running", "needs_input": "asking", "needs_approval": "to approve", "failed": "failed",
    "blocked": "blocked", "ready": "ready", "waiting": "waiting",
}  # fmt: skip


def tally(status: PlanStatus) -> str:
    counts: Counter[str] = Counter(task.state for task in status.tasks)
    parts = [f"{counts['passed']:,} of {command.counted(len(status.tasks), 'task')} passed"]
    if unproven := sum(task.outcome == "unproven" for task in status.having("passed")):
        parts[0] += f" ({unproven:,} unproven)"
    parts += [f"{counts[state]:,} {words}" for state, words in _COUNTED_AS.items() if counts[state]]
    used = command.usage_text(status.usage)
    if used and status.usage.partial:
        used += " (partial)"
    return "  ".join(filter(None, (", ".join(parts), used)))


def _outcome_words(outcome: str | None) -> str | None:
    return "done (not verified)" if outcome == "done" else outcome


def _state_words(task: TaskStatus) -> str | None:
    if task.outcome and task.state in ("passed", "failed"):
        return _outcome_words(task.outcome)
    return task.state


def status_row(task: TaskStatus) -> tuple[object, ...]:
    usage, estimated = task.usage, task.estimate.tokens
    session, remark = task.session, task.reason
    if session and task.host:
        session += f" on {task.host}"
    if not remark and task.state == "running":
        remark = task.step
    tokens = cost = None
    if usage.input_tokens is not None:
        tokens = command.short_number(usage.input_tokens + (usage.output_tokens or 0))
    if usage.cost_usd is not None:
        cost = command.dollars(usage.cost_usd)
    return (
        command.clip(task.name, 60),
        _state_words(task),
        command.clip(task.worker, 32),
        session,
        task.seconds and command.duration(task.seconds),
        command.short_number(estimated) if estimated else None,
        tokens,
        cost,
        remark or None,
    )


def _heading(status: PlanStatus) -> str | None:
    return _outcome_words(status.outcome) if status.state == "finished" else status.state


def status_footer(status: PlanStatus) -> str:
    lines = [f"{_heading(status)}  {tally(status)}"]
    lines += [command.one_line(f"{task.name} asks: {task.reason}", 2000) for task in status.having("needs_input")]
    lines += [command.one_line(f"{one.task} waits for approval. {one.action}", 400) for one in status.approvals]
    if status.error and status.outcome in ("killed", "lost"):
        lines.append(command.one_line(f"{status.error.kind}: {status.error.message}", 400))
    elif error := (status.conflict if status.stuck else status.error):
        lines.append(command.one_line(f"the merged result: {error.message}", 400))
    if status.file_changed:
        lines.append("This is the plan as it was run. Its file has been edited or deleted since.")
    return "\n".join([*lines, f"next: {next_command(status)}"])


def event_line(task: TaskStatus) -> str:
    took = command.duration(task.seconds) if task.seconds and task.state != "running" else None
    role = task.steps[-1].role if task.steps and task.state == "running" else None
    parts = (task.name, _state_words(task), task.session, role, took, task.reason)
    return "  ".join(command.one_line(part, 300) for part in parts if part)


def plan_text(status: PlanStatus, apply_error: str | None = None) -> str:
    """Describe how a plan stands in at most 20 lines, however large it is."""
    shown = status.stuck + status.having("running")
    lines = [f"{_heading(status)}  {command.one_line(status.name, 80)}  {tally(status)}"]
    lines += [f"  {event_line(task)}" for task in shown[:_MOST_STUCK]]
    if len(shown) > _MOST_STUCK:
        lines.append(f"  and {len(shown) - _MOST_STUCK:,} more: dispatch plan status {_file(status)}")
    if status.error and (status.outcome in ("killed", "lost") or not (status.stuck or status.result)):
        lines.append(command.one_line(f"{status.error.kind}: {status.error.message}", 400))
    elif status.conflict and all(task.error != status.conflict for task in shown):
        lines.append(command.one_line(f"conflict: {status.conflict.message}", 400))
    if status.result and status.result.outcome and not status.discarded:
        lines += _merge_lines(status, replace(status.result, apply_error=apply_error), _MOST_LINES - len(lines))
    if status.succeeded and not status.discarded and not (status.result and status.result.files):
        lines.append("There is nothing to apply: your checkout is already as the plan leaves it.")
    return "\n".join([*lines, f"next: {next_command(status)}"])


def _merge_lines(status: PlanStatus, merge: api.Record, room: int) -> list[str]:
    if not status.partial:
        first, *rest, _ = command.verdict_text(replace(merge, model=None), room).splitlines()
        return [f"merged: {first.replace('  none  1 turn', '')}", *rest]
    _, *rest, _ = command.verdict_text(replace(merge, tags={}), room).splitlines()
    passed = command.counted(len(status.having("passed")), "task")
    return [f"merged in part: {merge.id} holds only the {passed} that passed", *rest]


def approve_command(plan_id: str, task: str) -> str:
    return f"dispatch plan approve plan-{plan_id} {shlex.quote(task)}"


def next_command(status: PlanStatus) -> str:
    run = f"dispatch plan run {_file(status)}"
    if status.cluster:
        run += f" --cluster {shlex.quote(status.cluster)}"
    if status.discarded:
        return f"{run}   (to run it again)"
    if asking := next((task for task in status.having("needs_input") if not task.host), None):
        answer = f'dispatch resume {asking.session} "ANSWER"'
        if status.running:
            return answer
        return f"{answer} && {run}"
    if status.approvals and (status.running or not status.having("failed")):
        return f"{approve_command(status.id, status.approvals[0].task)}   (--diff shows the work first)"
    if status.running:
        return f"dispatch plan status {_file(status)} --watch"
    to_read = (task for task in status.having("failed") if task.session and not task.host and task.outcome != "killed")
    if failed := next(to_read, None):
        if failed.kind == "shell":
            return f"dispatch show {failed.session}   (then mend the cause, and: {run})"
        return f"dispatch show {failed.session}   (then resume it or edit the task, and: {run})"
    if status.succeeded:
        if status.result and status.result.files:
            return command.next_command(status.result)
        return f"dispatch plan discard {_file(status)}   (to forget its progress)"
    if status.outcome == "lost" and not status.stuck:  # the run's own process died, and this keeps its options
        return f"dispatch resume plan-{status.id}"
    if status.outcome in (None, "killed", "limited", "lost"):
        return run
    if status.result and not status.stuck:
        if status.outcome == "checks_changed":
            return command.next_command(status.result)
        return f"dispatch diff {status.result.id}   (then add a task that fixes it, and: {run})"
    return f"{run}   (after editing the plan)"


def _file(status: PlanStatus) -> str:
    return shlex.quote(command.one_line(status.file, 400))
