"""A plan's graph, drawn in text or as a Mermaid flowchart. Each group is one row or node."""

from collections import defaultdict
from itertools import chain, pairwise

from dispatch_core import command
from dispatch_flows.plans.reporting.outline import Outline
from dispatch_flows.plans.reporting.status import PlanStatus, TaskStatus
from dispatch_flows.plans.reporting.text import MARKS

_FILLS = {
    "passed": "#c8e6c9",
    "failed": "#ffcdd2",
    "blocked": "#e0e0e0",
    "needs_input": "#fff3b0",
    "needs_approval": "#fff3b0",
    "running": "#bbdefb",
}
_URGENCY = ("failed", "needs_input", "needs_approval", "running", "blocked", "ready", "waiting", "passed")
_MOST_ROWS, _MOST_WAVES = 12, 40


def outline_text(status: PlanStatus, summary: Outline) -> str:
    size = f"{command.counted(len(status.tasks), 'task')} in {command.counted(len(summary.waves), 'wave')}"
    lines = [f"{command.one_line(status.name)}: {size}, {len(summary.to_run):,} to run", "", *_waves(status)]
    if summary.to_run:
        path = summary.critical_path
        if len(path) > 12:
            path = [*path[:8], f"({len(path) - 9} more)", path[-1]]
        lines += [
            "",
            f"ready now:      {command.name_some(summary.ready, 8) or 'nothing'}",
            f"critical path:  {' → '.join(path)}",
            f"estimate:       {_estimate_text(summary)}",
        ]
    return "\n".join(lines)


def _waves(status: PlanStatus) -> list[str]:
    waves: defaultdict[int, list[list[TaskStatus]]] = defaultdict(list)
    for tasks in _by_group(status):
        waves[tasks[0].wave].append(tasks)
    shown = sorted(waves)[:_MOST_WAVES]
    rows = {number: [_row(tasks, status.critical_path) for tasks in waves[number][:_MOST_ROWS]] for number in shown}
    widths = [max(map(len, column)) for column in zip(*chain(*rows.values()), strict=True)]
    lines = []
    for number in shown:
        lines += [f"wave {number}", *(f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in rows[number])]
        if more := len(waves[number]) - len(rows[number]):
            lines.append(f"  and {more:,} more")
    if more := len(waves) - len(shown):
        lines.append(f"and {command.counted(more, 'more wave')}; --json has them all")
    return lines


def _by_group(status: PlanStatus) -> list[list[TaskStatus]]:
    groups: defaultdict[str, list[TaskStatus]] = defaultdict(list)
    for task in status.tasks:
        groups[task.group].append(task)
    return list(groups.values())


def _state(tasks: list[TaskStatus]) -> str:
    return min((task.state for task in tasks), key=_URGENCY.index)


def _label(tasks: list[TaskStatus]) -> str:
    first = tasks[0]
    if first.name == first.group:
        return first.name
    files = sum(len(task.paths) for task in tasks)
    in_batches = f" in {command.counted(len(tasks), 'task')}" if files > len(tasks) else ""
    return f"{first.group} ({command.counted(files, 'file')}{in_batches})"


def _row(tasks: list[TaskStatus], path: list[str]) -> tuple[str, ...]:
    first, state = tasks[0], _state(tasks)
    label = f"{MARKS[state]} {command.clip(_label(tasks), 50)}"
    if first.group in path:
        label += " *"
    estimate = needs = reason = ""
    if state != "passed" and first.estimate.seconds:
        estimate = f"~{command.duration(first.estimate.seconds)}"
    if first.needs:
        needs = f"← {command.name_some(first.needs, 4)}"
    if state == "blocked" and not first.blocked_by:
        reason = command.one_line(first.reason or "", 60)
    elif state == "needs_approval":
        reason = "waits for your approval"
    who = f"{first.kind}: {first.worker}" if first.kind in ("solve", "race") else first.worker
    return label, command.one_line(who, 40), estimate, needs, reason


def _estimate_text(summary: Outline) -> str:
    estimate = summary.estimate
    if estimate.seconds is None:
        return "none yet, as a worker has no finished run in the history"
    parts = [f"{command.duration(estimate.seconds)} with --jobs {summary.jobs}"]
    if estimate.tokens is not None:
        parts.append(f"{command.short_number(estimate.tokens)} tokens")
    if estimate.cost_usd is None:
        parts.append("cost unknown")
    else:
        parts.append(command.dollars(estimate.cost_usd))
    return ", ".join(parts)


def mermaid(status: PlanStatus) -> str:
    """Draw a Mermaid flowchart. Nodes have numbers for ids, and labels in which nothing can be taken for syntax."""
    groups = _by_group(status)
    ids = {tasks[0].group: f"t{number}" for number, tasks in enumerate(groups)}
    critical = set(pairwise(status.critical_path))
    lines = ["flowchart LR"]
    for tasks in groups:
        name, state = tasks[0].group, _state(tasks)
        label = "".join(c if c.isalnum() or c in " -_./()" else f"#{ord(c)};" for c in _label(tasks))
        node = f'  {ids[name]}["{label}"]'
        if state in _FILLS:
            node += f":::{state}"
        lines.append(node)
        for need in tasks[0].needs:
            lines.append(f"  {ids[need]} {'==>' if (need, name) in critical else '-->'} {ids[name]}")
    used = set(map(_state, groups))
    lines += [f"  classDef {state} fill:{fill},color:#000" for state, fill in _FILLS.items() if state in used]
    return "\n".join(lines)
