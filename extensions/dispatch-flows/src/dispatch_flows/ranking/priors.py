"""What benchmarks say of workers before they have run here: the user's own scores, and imported leaderboards."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from dispatch_core import api
from dispatch_flows.ranking import leaderboards
from dispatch_flows.ranking.categories import checked_category
from dispatch_flows.ranking.estimates import Grade
from dispatch_flows.ranking.profiles import Profile
from dispatch_flows.settings import Benchmark

_WEIGHT = 4  # in attempts, of all benchmarks together
_CERTAIN_LEAD = 25  # points above the mean of a benchmark, at which the prior is a sure pass


def priors(
    workers: Sequence[Profile], own: list[Benchmark], category: str | None, settings: api.Settings
) -> tuple[list[Grade], dict[str, list[str]]]:
    """Grade each worker by its lead over the others on each benchmark, as those differ in difficulty.

    Also returns the scores and sources behind each worker's grade.
    """
    benchmarks = [*own, *(board.for_workers(workers) for board in leaderboards.imported())]
    leads, sources = defaultdict(list), defaultdict(list)
    for benchmark in benchmarks:
        scores = benchmark.scores
        if len(scores) < 2 or (category and checked_category(benchmark.category) not in (None, category)):
            continue
        for worker in workers:
            if listed := _listed_as(worker.name, list(scores), settings):
                leads[worker.name].append(scores[listed] - sum(scores.values()) / len(scores))
                sources[worker.name].append(f"{benchmark.name} {scores[listed]:g} ({benchmark.source})")
    grades = []
    for name, each in leads.items():
        chance = 0.5 + 0.5 * (sum(each) / len(each)) / _CERTAIN_LEAD
        grades.append(Grade(name, min(1, max(0, chance)), _WEIGHT))
    return grades, dict(sources)


def _listed_as(name: str, listed: list[str], settings: api.Settings) -> str | None:
    """Find the name under which a benchmark lists a worker."""
    if name in listed:
        return name
    worker = api.resolve_worker(name, settings)
    for other_name in listed:
        with suppress(api.DispatchError):  # the user may list models that are not installed
            other = api.resolve_worker(other_name, settings)
            if (other.backend, other.settings) == (worker.backend, worker.settings):
                return other_name
    return None
