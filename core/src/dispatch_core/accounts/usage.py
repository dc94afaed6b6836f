"""Tokens, cost and pass rates, added up from the history."""

from datetime import date, datetime, time, timedelta

from msgspec import Struct, field

from dispatch_core.sessions.history import query_history


class UsageRow(Struct):
    """Tokens count on the day of their turn, and a session on the day of its last turn. Unknown is None."""

    backend: str | None = None
    model: str | None = None
    day: str | None = None  # in local time
    sessions: int = 0
    verified: int = 0  # sessions whose last verify spoke for or against the worker
    passed: int = 0
    unproven: int = 0  # these are not among the verified, and nor are those with only old failures
    unreported: int = 0  # sessions that reported no tokens
    subscription: int = 0  # sessions under a subscription, which add nothing to the cost
    unpriced: int = 0  # metered turns whose tokens have no known price
    partial: int = 0  # turns that used more than they reported
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    premium_requests: float | None = None
    pass_rate: float | None = None  # passed / verified


class UsageReport(Struct):
    since: date | None
    total: UsageRow = field(default_factory=UsageRow)
    by_backend: list[UsageRow] = []
    by_model: list[UsageRow] = []
    by_day: list[UsageRow] = []


_AMOUNTS = {
    "sessions": "last",
    "verified": """last AND verify_status NOTNULL AND outcome NOT IN ('unproven', 'done')
        AND error_kind IS NOT 'old_failures'""",
    "passed": "last AND outcome = 'passed'",
    "unproven": "last AND outcome = 'unproven'",
    "unreported": """CASE WHEN last AND NOT counted THEN NOT EXISTS (
        SELECT 1 FROM turns WHERE session = t.session AND coalesce(input_tokens, output_tokens) NOTNULL) ELSE 0 END""",
    "subscription": "last AND billing IS 'subscription'",
    "unpriced": "counted AND cost_usd ISNULL AND billing IS NOT 'subscription'",
    "partial": "counted AND partial",
    **{name: name for name in ("input_tokens", "cached_tokens", "output_tokens", "cost_usd", "premium_requests")},
}
_TOTALS = ", ".join(f"sum({name})" for name in _AMOUNTS) + ", 1.0 * sum(passed) / sum(verified)"
# The turns are read once, into a cell for each backend, model and day, and the four views add up those cells.
_QUERY = f"""
    WITH marked AS (
        SELECT *, date(ended_at, 'unixepoch', 'localtime') AS day,
            coalesce(input_tokens, output_tokens) NOTNULL AS counted,
            NOT EXISTS (SELECT 1 FROM turns WHERE session = t.session AND turn > t.turn) AS last
        FROM turns AS t WHERE ended_at >= ? LIMIT -1 OFFSET 0  -- or `last` is worked out anew for each use
    ), cells AS (
        SELECT backend, model, day, {", ".join(f"sum({value}) AS {name}" for name, value in _AMOUNTS.items())}
        FROM marked AS t GROUP BY day, backend, model
    )
    SELECT 'by_backend', backend, NULL, NULL, {_TOTALS} FROM cells GROUP BY backend
    UNION ALL SELECT 'by_model', backend, model, NULL, {_TOTALS} FROM cells GROUP BY backend, model
    UNION ALL SELECT 'by_day', NULL, NULL, day, {_TOTALS} FROM cells GROUP BY day
    UNION ALL SELECT 'total', NULL, NULL, NULL, {_TOTALS} FROM cells GROUP BY NULL
    ORDER BY 2, 3, 4
"""


def usage(days: int | None = 30) -> UsageReport:
    """The last `days` days, today among them, or all of the history for None."""
    report = UsageReport(date.today() - timedelta(min(days, 15_000) - 1) if days else None)
    for view, *values in query_history(
        _QUERY, [datetime.combine(report.since, time()).timestamp() if report.since else 0]
    ):
        if view == "total":
            report.total = UsageRow(*values)
        else:
            getattr(report, view).append(UsageRow(*values))
    return report
