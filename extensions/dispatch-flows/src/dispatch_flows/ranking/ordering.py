"""From evidence to an order of workers. Arithmetic only, so that it can be simulated."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from math import sqrt
from typing import NamedTuple

from msgspec import Struct

AS_GOOD = 0.05  # pass rates that differ by less count as equal
_AS_CHEAP = 1.25  # likewise costs and times within this factor
_AS_MUCH_QUOTA = 10  # and quotas within this many points
_SPREADS = 1.28  # either side of the estimate, for a range of about 80%
_PLANS = ("free", "subscription", "metered")


class Grade(NamedTuple):
    value: float  # from 0, a failure, to 1, a pass
    weight: float = 1  # in runs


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
    quota_left: float | None = None  # in percent; asked for only to break a tie
    cooling_until: datetime | None = None
    unusable: str | None = None  # why it cannot start
    reason: str = ""


def estimate(grades: Iterable[Grade]) -> tuple[float, float, float]:
    """Return the mean and range of a beta distribution that starts out flat: one pass gives 67%, ten give 92%."""
    passed = failed = 1.0
    for value, weight in grades:
        passed += value * weight
        failed += (1 - value) * weight
    mean = passed / (passed + failed)
    reach = _SPREADS * sqrt(mean * (1 - mean) / (passed + failed + 1))
    return mean, max(0, mean - reach), min(1, mean + reach)


def ordered(standings: Sequence[Standing], quota_left: Callable[[str], float | None]) -> list[Standing]:
    """Sort the best first, each with the reason that it comes before the rest. Full ties keep the given order."""
    ready = [standing for standing in standings if not (standing.unusable or standing.cooling_until)]
    cooling = [standing for standing in standings if standing.cooling_until and not standing.unusable]
    order = []
    while ready:
        best, reason = _choose(ready, quota_left)
        best.reason = reason
        order.append(best)
        ready = [standing for standing in ready if standing is not best]
    order += sorted(cooling, key=lambda standing: standing.cooling_until or datetime.max)
    return order + [standing for standing in standings if standing.unusable]


def _choose(field: list[Standing], quota_left: Callable[[str], float | None]) -> tuple[Standing, str]:
    if len(field) == 1:
        return field[0], "the only one left"
    for reason, sieve in _SIEVES:
        if len(field := sieve(field)) == 1:
            return field[0], reason
    for standing in field:
        standing.quota_left = quota_left(standing.worker)
    if len(field := _near_the_least(field, _quota_used, margin=_AS_MUCH_QUOTA)) == 1:
        return field[0], "as good, with more quota left"
    return field[0], "nothing to choose between them, so as listed"


def _may_be_best(field: list[Standing]) -> list[Standing]:
    """Keep those whose range reaches the best, so that a cheap worker gets the runs that it takes to judge it."""
    best = max(standing.estimate for standing in field)
    return [standing for standing in field if standing.high >= best - AS_GOOD]


def _on_the_cheapest_plan(field: list[Standing]) -> list[Standing]:
    return _near_the_least(field, lambda standing: _PLANS.index(standing.billing))


def _cheapest(field: list[Standing]) -> list[Standing]:
    return _near_the_least(field, lambda standing: standing.cost_usd, factor=_AS_CHEAP)


def _likeliest(field: list[Standing]) -> list[Standing]:
    return _near_the_least(field, lambda standing: -standing.estimate, margin=AS_GOOD)


def _fastest(field: list[Standing]) -> list[Standing]:
    return _near_the_least(field, lambda standing: standing.seconds, factor=_AS_CHEAP)


_SIEVES = (
    ("likelier to pass", _may_be_best),
    ("may be as good, and on a cheaper plan", _on_the_cheapest_plan),
    ("may be as good, and costs less", _cheapest),
    ("likelier to pass", _likeliest),
    ("as good, and faster", _fastest),
)


def _quota_used(standing: Standing) -> float:
    return 50 if standing.quota_left is None else 100 - standing.quota_left


def _near_the_least(
    field: list[Standing], measure: Callable[[Standing], float | None], factor: float = 1, margin: float = 0
) -> list[Standing]:
    """Keep those whose measure is near the least. An unknown measure counts as the highest known."""
    known = [value for value in map(measure, field) if value is not None] or [0]
    values = [max(known) if value is None else value for value in map(measure, field)]
    return [standing for standing, value in zip(field, values, strict=True) if value <= min(known) * factor + margin]
