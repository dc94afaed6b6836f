"""From each worker's chance and cost to the order in which to try them. Arithmetic only, so that it can be simulated.

When a failure is handed over, the expected bill is least if workers go in the order of their cost for each pass.
The chances are only estimates, so a dearer worker goes first only once the cheaper one is clearly the worse buy.
"""

from collections.abc import Callable, Sequence
from datetime import datetime

from msgspec import Struct

_AS_GOOD = 0.05  # chances that differ by less count as equal
_HOPELESS = 0.05  # below this chance a worker goes last, even if it costs nothing
_BOTHER = 1e-6  # dollars for any attempt, so that among workers that cost nothing, fewer attempts win
_USUAL_SECONDS = 180
_PLANS = ("free", "subscription", "metered")


class Standing(Struct, kw_only=True):
    worker: str
    estimate: float  # the chance of a pass
    low: float
    high: float
    runs: int = 0
    passes: int = 0
    ratings: int = 0
    benchmarks: list[str] = []  # those behind the prior, with their sources
    billing: str = "metered"
    cost_usd: float | None = None  # of a run
    seconds: float | None = None
    cost_per_pass_usd: float | None = None  # expected, with the user's time
    quota_left: float | None = None  # in percent; asked for only to break a tie
    cooling_until: datetime | None = None
    unusable: str | None = None  # why it cannot start
    reason: str = ""


def ordered(
    standings: Sequence[Standing],
    hourly_rate: float = 0,
    hands_over: bool = True,
    quota_left: Callable[[str], float | None] = lambda _worker: None,
) -> list[Standing]:
    """Sort the first to try first, each with the reason for its place. Full ties keep the given order.

    `hourly_rate` is what the user's time is worth. Without `hands_over` there is one try, so chance comes first.
    """
    usable = [standing for standing in standings if not standing.unusable]
    costs = costs_of_an_attempt(usable, hourly_rate)
    for standing in usable:
        if standing.billing != "metered" or standing.cost_usd is not None:
            standing.cost_per_pass_usd = round((costs[standing.worker] - _BOTHER) / standing.estimate, 6)

    waiting = [standing for standing in usable if not standing.cooling_until]
    waiting.sort(key=lambda one: (costs[one.worker], _PLANS.index(one.billing), -one.estimate, one.seconds or 0))
    order = []
    while waiting:
        field = [standing for standing in waiting if standing.estimate >= _HOPELESS] or waiting
        chosen = _cheapest_to_a_pass(field, costs) if hands_over else _cheapest_of_the_likeliest(field)
        chosen = _with_most_quota(chosen, field, costs, quota_left)
        waiting = [standing for standing in waiting if standing is not chosen]
        order.append(chosen)
    cooling = [standing for standing in usable if standing.cooling_until]
    order += sorted(cooling, key=lambda standing: standing.cooling_until or datetime.max)
    return order + [standing for standing in standings if standing.unusable]


def costs_of_an_attempt(standings: Sequence[Standing], hourly_rate: float) -> dict[str, float]:
    """Add each worker's bill and the user's time. An unknown price counts as the highest, and a time as the mean."""
    highest = max((standing.cost_usd or 0 for standing in standings), default=0)
    times = [standing.seconds for standing in standings if standing.seconds is not None] or [_USUAL_SECONDS]
    costs = {}
    for standing in standings:
        dollars = standing.cost_usd
        if dollars is None:
            dollars = highest if standing.billing == "metered" else 0
        seconds = sum(times) / len(times) if standing.seconds is None else standing.seconds
        costs[standing.worker] = dollars + seconds * hourly_rate / 3600 + _BOTHER
    return costs


def _cheapest_to_a_pass(by_cost: list[Standing], costs: dict[str, float]) -> Standing:
    """Choose the cheapest worker that, at the top of its range, would cost no more for each pass than any other."""
    best = min(by_cost, key=lambda standing: costs[standing.worker] / standing.estimate)
    least = costs[best.worker] / best.estimate
    chosen = next(standing for standing in by_cost if costs[standing.worker] / standing.high <= least)
    if chosen.estimate < _HOPELESS:
        chosen.reason = "hardly ever passes"
    elif chosen.cost_per_pass_usd is None:
        chosen.reason = "its price is unknown, and counts as the highest"
    elif len(by_cost) == 1:
        chosen.reason = "no other is left to prefer"
    elif chosen is not best:
        chosen.reason = "cheaper to try, and may cost as little for each pass"
    elif len({costs[standing.worker] for standing in by_cost}) == 1:
        chosen.reason = "the rest cost as much, and are no likelier to pass"
    else:
        chosen.reason = "lowest expected cost for each pass"
    return chosen


def _cheapest_of_the_likeliest(by_cost: list[Standing]) -> Standing:
    best = max(standing.estimate for standing in by_cost)
    chosen = next(standing for standing in by_cost if standing.high >= best)
    chosen.reason = "the cheapest that may be the likeliest to pass"
    return chosen


def _with_most_quota(
    chosen: Standing, waiting: list[Standing], costs: dict[str, float], quota_left: Callable[[str], float | None]
) -> Standing:
    """Among the equals of the chosen worker on a plan with a quota, prefer the one that has most of it left."""
    equals = [
        standing
        for standing in waiting
        if (standing.billing, costs[standing.worker]) == (chosen.billing, costs[chosen.worker])
        and abs(standing.estimate - chosen.estimate) < _AS_GOOD
    ]
    if chosen.billing == "metered" or len(equals) == 1:
        return chosen
    for standing in equals:
        standing.quota_left = quota_left(standing.worker)
    richest = max([chosen, *equals], key=lambda standing: 50 if standing.quota_left is None else standing.quota_left)
    if richest is not chosen:
        richest.reason = "as good, with more quota left"
    return richest
