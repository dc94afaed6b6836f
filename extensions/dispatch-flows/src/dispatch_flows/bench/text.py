"""A bench's results, in text."""

import shlex

from dispatch_core import command
from dispatch_flows.bench.results import BenchReport, WorkerResult

_HEADER = ("WORKER", "SOLVED", "RATE (95%)", "PER SOLVED", "COST", "TIME PER TASK", "SUSPECT")


def report_text(report: BenchReport) -> str:
    cost = "" if report.cost_usd is None else command.dollars(report.cost_usd)
    lines = [f"{report.outcome or report.state}  {report.id}  {command.counted(report.tasks, 'task')}  {cost}".rstrip()]
    if report.error:
        lines.append(command.one_line(report.error.message, 400))
    if report.attempts:
        rows = [_HEADER, *map(_row, report.workers)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        lines += [report.advice, report.caveat]
    return "\n".join([*lines, f"next: {_next_command(report)}"])


def _row(result: WorkerResult) -> tuple[str, ...]:
    name = command.one_line(result.worker)
    if result.low is None or result.high is None:
        return name, "0/0", "", "", "", "", ""
    no_price = "flat-rate" if result.billing == "subscription" else "unknown"
    return (
        name,
        f"{result.solved}/{result.tasks}",
        f"{result.solved / result.tasks:.0%} ({result.low * 100:.0f}-{result.high * 100:.0f})",
        "" if result.cost_per_solved_usd is None else command.dollars(result.cost_per_solved_usd),
        no_price if result.cost_usd is None else command.dollars(result.cost_usd),
        command.duration(result.seconds / result.tasks),
        str(result.suspect),
    )


def _next_command(report: BenchReport) -> str:
    if not report.outcome:
        return f"dispatch wait {report.id}"
    if report.outcome == "done":
        return shlex.join(["dispatch", "rank", *(word for one in report.workers for word in ("--with", one.worker))])
    if report.error and report.error.kind == "no_tasks":
        return "dispatch bench --dry-run"
    is_over_budget = report.error and report.error.kind == "budget"
    return f"dispatch resume {report.id}{' --max-cost USD' if is_over_budget else ''}"
