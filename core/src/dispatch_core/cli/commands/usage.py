import click

from dispatch_core import command
from dispatch_core.accounts.usage import UsageRow
from dispatch_core.accounts.usage import usage as usage_report

_VIEWS = ("backend", "model", "day")
_HEADER = ("SESSIONS", "PASSED", "INPUT", "CACHED", "OUTPUT", "COST")


@click.command()
@click.option("--days", type=click.IntRange(0), default=30, metavar="N", help="Days to cover (30); 0 covers all.")
@click.option("--by", type=click.Choice(_VIEWS), multiple=True, help="Show only this table. Repeatable.")
@command.json_option
def usage(days: int, by: tuple[str, ...], as_json: bool) -> None:
    """Show the tokens offloaded to workers, their cost and pass rates.

    \b
    Examples:
      dispatch usage
      dispatch usage --days 7 --by model
    """
    report = usage_report(days or None)
    total, period = report.total, f"since {report.since}" if report.since else "in all"
    if as_json:
        command.print_json(report)
        return
    if not total.sessions:
        command.say(f"No finished sessions {period}.")
        return
    for view in by or _VIEWS:
        command.print_table((view.upper(), *_HEADER), [_cells(view, row) for row in getattr(report, f"by_{view}")])
        command.say("")
    tokens = f"{_count(total.input_tokens)} input and {_count(total.output_tokens)} output tokens"
    command.say(f"Offloaded {period}: {command.counted(total.sessions, 'session')}, {tokens}. Cost: {_cost(total)}.")
    for number, noun, note in (
        (total.unproven, "session", "ended as unproven, which counts neither for nor against a pass rate."),
        (total.unreported, "session", "reported no tokens."),
        (total.partial, "turn", "reported only part of the tokens used."),
        (total.unpriced, "turn", "had no known price. [prices] in the config gives one to later turns."),
    ):
        if number:
            command.say(f"{command.counted(number, noun)} {note}")


def _cells(view: str, row: UsageRow) -> tuple[object, ...]:
    name = f"{row.backend}:{row.model or '(default)'}" if view == "model" else getattr(row, view)
    passed = "-" if row.pass_rate is None else f"{row.pass_rate:.0%} of {row.verified}"
    return (
        name,
        row.sessions,
        passed,
        *map(_count, (row.input_tokens, row.cached_tokens, row.output_tokens)),
        _cost(row),
    )


def _count(tokens: int | None) -> str:
    return "unknown" if tokens is None else command.short_number(tokens)


def _cost(row: UsageRow) -> str:
    parts = []
    if row.cost_usd is not None:
        parts.append(command.dollars(row.cost_usd))
    if row.unpriced:
        parts.append("unpriced")
    if row.subscription:
        parts.append("subscription")
    text = " + ".join(parts) or "unknown"
    if row.premium_requests:
        text += f" (premium requests: {row.premium_requests:,g})"
    return text
