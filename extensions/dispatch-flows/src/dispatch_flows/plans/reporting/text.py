"""A plan's state in words."""

import shlex
from collections import Counter

from msgspec.structs import replace

from dispatch_core import command
from dispatch_flows.plans.reporting.status import PlanStatus, TaskStatus
from dispatch_flows.running.verdict import Verdict

MARKS = {"passed": "✓", "failed": "✗", "blocked": "■", "needs_input": "?", "running": "▶", "ready": "○", "waiting": "·"}
STATUS_COLUMNS = ("TASK", "STATE", "WORKER", "SESSION", "TIME", "EST. TOKENS", "TOKENS", "COST", "")
_MOST_LINES, _MOST_STUCK = 20, 6
_STATES = ("passed", "running", "needs_input", "failed", "blocked", "ready", "waiting")


def tally(status: PlanStatus) -> str:
    counts: Counter[str] = Counter(task.state for task in status.tasks)
    parts = [f"{counts['passed']:,} of {command.counted(len(status.tasks), 'task')} passed"]
    if unproven := sum(task.outcome == "unproven" for task in status.having("passed")):
        parts[0] += f" ({unproven:,} unproven)"
    parts += [f"{counts[state]:,} {state.replace('needs_input', 'asking')}" for state in _STATES[1:] if counts[state]]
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
        estimated and command.short_number(estimated),
        tokens,
        cost,
        remark or None,
    )


def status_footer(status: PlanStatus) -> str:
    lines = [f"{_outcome_words(status.outcome) or ('running' if status.running else 'unfinished')}  {tally(status)}"]
    lines += [command.one_line(f"{task.name} asks: {task.reason}", 2000) for task in status.having("needs_input")]
    error = status.conflict if status.stuck else status.error
    if error:
        lines.append(command.one_line(f"the merged result: {error.message}", 400))
    return "\n".join([*lines, f"next: {next_command(status)}"])


def event_line(task: TaskStatus) -> str:
    took = command.duration(task.seconds) if task.seconds and task.state != "running" else None
    parts = (task.name, _state_words(task), task.session, took, task.reason)
    return "  ".join(command.one_line(part, 300) for part in parts if part)


def verdict_text(verdict: Verdict, status: PlanStatus) -> str:
    """Describe how a run ended in at most 20 lines, however large the plan."""
    stuck = status.stuck
    lines = [f"{_outcome_words(verdict.outcome)}  {command.one_line(status.name, 80)}  {tally(status)}"]
    lines += [f"  {event_line(task)}" for task in stuck[:_MOST_STUCK]]
    if len(stuck) > _MOST_STUCK:
        lines.append(f"  and {len(stuck) - _MOST_STUCK:,} more: dispatch plan status {_file(status)}")
    if verdict.error and (verdict.outcome == "killed" or not (stuck or status.result)):
        lines.append(command.one_line(f"{verdict.error.kind}: {verdict.error.message}", 400))
    elif status.conflict and all(task.error != status.conflict for task in stuck):
        lines.append(command.one_line(f"conflict: {status.conflict.message}", 400))
    if status.result:
        merge = replace(status.result, apply_error=verdict.apply_error, model=None)
        first, *rest, _ = command.verdict_text(merge, _MOST_LINES - len(lines)).splitlines()
        what = "merged" if len(status.having("passed")) == len(status.tasks) else "those that passed, merged"
        lines += [f"{what}: {first.replace('  none  1 turn', '')}", *rest]
    if not (verdict.exit_code or verdict.files):
        lines.append("There is nothing to apply: your files are already as the plan leaves them.")
    return "\n".join([*lines, f"next: {next_command(status)}"])


def next_command(status: PlanStatus) -> str:
    run = f"dispatch plan run {_file(status)}"
    if status.cluster:
        run += f" --cluster {shlex.quote(status.cluster)}"
    if asking := next((task for task in status.having("needs_input") if not task.host), None):
        answer = f'dispatch resume {asking.session} "ANSWER"'
        if status.running:
            return answer
        return f"{answer} && {run}"
    if status.running:
        return f"dispatch plan status {_file(status)} --watch"
    if failed := next((t for t in status.having("failed") if t.session and not t.host and t.outcome != "killed"), None):
        return f"dispatch show {failed.session}   (then resume it or edit the task, and: {run})"
    if status.succeeded:
        if status.result and status.result.files:
            return command.next_command(status.result)
        return f"dispatch plan discard {_file(status)}   (to forget its progress)"
    if status.outcome in (None, "killed", "limited", "lost"):
        return run
    if status.result and not status.stuck:
        if status.outcome == "checks_changed":
            return command.next_command(status.result)
        return f"dispatch diff {status.result.id}   (then add a task that fixes it, and: {run})"
    return f"{run}   (after editing the plan)"


def _file(status: PlanStatus) -> str:
    return shlex.quote(command.one_line(status.file, 400))
