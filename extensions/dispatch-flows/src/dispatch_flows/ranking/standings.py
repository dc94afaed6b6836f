"""Ranking the user's workers: gathering what is known of each, and putting them in order."""

import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from dispatch_core import account, api, command
from dispatch_flows.project import project_root
from dispatch_flows.ranking import evidence, ratings
from dispatch_flows.ranking.categories import checked_category
from dispatch_flows.ranking.cooling import end_of_cool_down
from dispatch_flows.ranking.evidence import Attempt
from dispatch_flows.ranking.ordering import Standing, estimate, ordered
from dispatch_flows.ranking.profiles import Profile, profile
from dispatch_flows.settings import AUTO, settings

_MOST_TURNS = 500
_QUOTA_SECONDS = 300  # for which an answer holds, as asking may take a request
# Millions of tokens in a run, to compare by list price a worker that has not run yet.
_USUAL_INPUT, _USUAL_OUTPUT = 0.1, 0.005


def rank(workers: Sequence[str] = (), category: str | None = None, cwd: str | Path | None = None) -> list[Standing]:
    """Rank the named workers, or the user's pool, best first."""
    if not (names := dict.fromkeys(settings().pool if list(workers) in ([], [AUTO]) else workers)):
        raise api.DispatchError(
            f'No worker is named. Pass --with, or set pool = ["WORKER", ...] under [flows] in {api.config_file()}.'
        )
    ranker = _Ranker(api.Task(None, "rank", cwd=cwd), checked_category(category))
    standings = [ranker.standing(name) for name in names]
    on_a_plan = {standing.worker for standing in standings if standing.billing != "metered"}
    period = time.time() // _QUOTA_SECONDS
    return ordered(standings, lambda name: _quota_left(name, period) if name in on_a_plan else None)


class _Ranker:
    """Works out standings, reading the settings, ratings and benchmarks once for all the workers."""

    def __init__(self, task: api.Task, category: str | None) -> None:
        self._category = category
        self._sample = _startable_by_anyone(task)
        self._settings = api.load_settings(task.folder)
        self._ratings = ratings.scores()
        self._benchmarks = [
            one for one in settings().benchmarks if not category or checked_category(one.category) in (None, category)
        ]

    def standing(self, name: str) -> Standing:
        try:
            worker = profile(name, self._sample)
        except api.DispatchError as error:
            mean, low, high = estimate([])
            return Standing(worker=name, estimate=mean, low=low, high=high, unusable=str(error), reason=str(error))
        turns = worker.past_turns(_MOST_TURNS)
        every = evidence.attempts(turns, self._ratings)
        own = [attempt for attempt in every if self._category in (None, attempt.category)]
        others = [attempt for attempt in every if self._category not in (None, attempt.category)]
        prior, sources = evidence.prior(name, self._benchmarks, self._settings)
        mean, low, high = estimate([*evidence.grades(own, others), *prior])

        judged = _judged(own)
        measured = judged or _judged(every)
        cooling = end_of_cool_down(turns)
        return Standing(
            worker=name,
            estimate=mean,
            low=low,
            high=high,
            runs=len(judged),
            passes=sum(bool(attempt.passed) for attempt in judged),
            ratings=sum(attempt.rating is not None for attempt in own),
            benchmarks=sources,
            billing=worker.billing,
            cost_usd=self._cost_of_a_run(worker, measured),
            seconds=_mean(attempt.seconds for attempt in measured),
            cooling_until=cooling,
            reason=f"limited until {command.local_time(cooling)}" if cooling else "",
        )

    def _cost_of_a_run(self, worker: Profile, measured: list[Attempt]) -> float | None:
        if worker.billing != "metered":
            return None
        if (cost := _mean(attempt.cost_usd for attempt in measured)) is not None:
            return cost
        price = api.price_of(worker.model, worker.provider, self._settings.prices)
        return price.input * _USUAL_INPUT + price.output * _USUAL_OUTPUT if price else None


def _startable_by_anyone(task: api.Task) -> api.Task:
    """Make a task that any worker could start. It is only rehearsed, to learn each worker's model and plan."""
    if (project_root(task.folder) / ".git").exists():
        return replace(task, sandbox="none")
    return replace(task, in_place=True, read_only=True)


def _judged(attempts: list[Attempt]) -> list[Attempt]:
    return [attempt for attempt in attempts if attempt.passed is not None]


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


@lru_cache
def _quota_left(worker: str, _period: float) -> float | None:
    """Return the percent that is left of the worker's fullest window that has not reset."""
    now = datetime.now(UTC)
    windows = [window for balance in account.balances([worker], seconds=3) for window in balance.windows]
    current = [window for window in windows if not window.resets_at or window.resets_at >= now]
    used = [window.used_percent for window in current if window.used_percent is not None]
    return 100 - max(used) if used else None
