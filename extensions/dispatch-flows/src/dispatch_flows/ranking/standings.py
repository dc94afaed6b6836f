"""Ranking the user's workers: gathering what is known of each, and putting them in order."""

import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from dispatch_core import api, command
from dispatch_flows.project import project_root
from dispatch_flows.ranking import evidence, marks, ratings
from dispatch_flows.ranking.categories import checked_category
from dispatch_flows.ranking.cooling import cooling_until
from dispatch_flows.ranking.estimates import Chance, chances
from dispatch_flows.ranking.evidence import Attempt
from dispatch_flows.ranking.list_prices import usual_cost
from dispatch_flows.ranking.ordering import Standing, ordered
from dispatch_flows.ranking.priors import priors
from dispatch_flows.ranking.profiles import Profile, profile
from dispatch_flows.ranking.traits import repository_of, tags_of, traits_of
from dispatch_flows.settings import AUTO, settings

_MOST_TURNS = 500
_QUOTA_SECONDS = 300  # for which an answer holds, as asking may take a request


def rank(
    workers: Sequence[str] = (),
    category: str | None = None,
    cwd: str | Path | None = None,
    *,
    prompt: str | None = None,
    hands_over: bool = True,
) -> list[Standing]:
    """Put the named workers, or the user's pool, in the order to try them in this repository.

    With a `prompt`, the order is for that task. Without `hands_over`, it is for a task that gets only one try.
    """
    own_settings = settings()
    if not (names := list(dict.fromkeys(own_settings.pool if list(workers) in ([], [AUTO]) else workers))):
        raise api.DispatchError(
            f'No worker is named. Pass --with, or set pool = ["WORKER", ...] under [flows] in {api.config_file()}.'
        )
    task, category = api.Task(None, "rank", cwd=cwd), checked_category(category)
    core_settings, checkout = api.load_settings(task.folder), str(project_root(task.folder))
    profiles, refusals = [], {}
    for name in names:
        try:
            profiles.append(profile(name, task, core_settings))
        except api.DispatchError as error:
            refusals[name] = str(error)

    scores, solved = ratings.scores(), marks.marks()
    attempts = {
        worker.name: evidence.attempts(worker, _MOST_TURNS, repository_of(checkout), scores, solved)
        for worker in profiles
    }
    grades, sources = priors(profiles, own_settings.benchmarks, category, core_settings)
    grades += [grade for name, each in attempts.items() for grade in evidence.grades(name, each)]
    tags = tags_of(prompt) if prompt else {}
    if category:
        tags["category"] = category
    found = chances(names, grades, traits_of(tags, checkout))

    standings = [_standing(worker, found[worker.name], attempts[worker.name], category) for worker in profiles]
    for standing, worker in zip(standings, profiles, strict=True):
        standing.benchmarks = sources.get(worker.name, [])
        if worker.billing == "metered" and standing.cost_usd is None:
            standing.cost_usd = usual_cost(worker, core_settings)
    for name, why in refusals.items():
        standings.append(Standing(worker=name, **found[name]._asdict(), unusable=why, reason=why))
    period = time.time() // _QUOTA_SECONDS
    return ordered(standings, own_settings.hourly_rate, hands_over, lambda name: _quota_left(name, period))


def _standing(worker: Profile, chance: Chance, attempts: list[Attempt], category: str | None) -> Standing:
    own = [one for one in attempts if one.is_own_account and (not category or f"category:{category}" in one.traits)]
    judged = _judged(own)
    measured = judged or _judged(attempts)
    cooling = cooling_until(worker)
    return Standing(
        worker=worker.name,
        **chance._asdict(),
        runs=len(judged),
        passes=sum(bool(attempt.passed) for attempt in judged),
        ratings=sum(attempt.rating is not None for attempt in own),
        billing=worker.billing,
        cost_usd=_mean(attempt.cost_usd for attempt in measured) if worker.billing == "metered" else None,
        seconds=_mean(attempt.seconds for attempt in measured),
        cooling_until=cooling,
        reason=f"limited until {command.local_time(cooling)}" if cooling else "",
    )


def _judged(attempts: list[Attempt]) -> list[Attempt]:
    return [attempt for attempt in attempts if attempt.passed is not None]


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


@lru_cache
def _quota_left(worker: str, _period: float) -> float | None:
    """Return the percent that is left of the worker's fullest window that has not reset."""
    from dispatch_core import account  # slow to import, and only a tie needs it

    now = datetime.now(UTC)
    windows = [window for balance in account.balances([worker], seconds=3) for window in balance.windows]
    current = [window for window in windows if not window.resets_at or window.resets_at >= now]
    used = [window.used_percent for window in current if window.used_percent is not None]
    return 100 - max(used) if used else None
