"""What speaks for or against a worker: how its sessions ended, the user's ratings and the user's benchmarks."""

import time
from contextlib import suppress

import msgspec
from msgspec import Struct

from dispatch_core import api
from dispatch_flows.ranking.ordering import Grade
from dispatch_flows.ranking.ratings import BEST
from dispatch_flows.settings import Benchmark

_HALF_LIFE = 60 * 86400  # models change, and an early failure should not count for ever
# Weights, in verified runs.
_RATING = 2
_BENCHMARKS = 4
_OTHER_CATEGORIES = 4
_CERTAIN_LEAD = 25  # points above the mean of a benchmark, at which the prior is a sure pass


class Attempt(Struct):
    """A session, as far as it shows what its worker can do."""

    ended_at: float
    category: str | None
    rating: float | None
    passed: bool | None = None  # None: nothing was shown either way
    seconds: float = 0
    cost_usd: float | None = None


def attempts(turns: list[api.PastTurn], ratings: dict[str, float]) -> list[Attempt]:
    """Make one attempt of each session, judged by its last verdict on the work: a repair is no second run."""
    found: dict[str, Attempt] = {}
    judged: set[str] = set()
    for turn in turns:
        tags = msgspec.json.decode(turn.tags)
        attempt = found.setdefault(
            turn.session, Attempt(turn.ended_at, tags.get("category"), ratings.get(turn.session))
        )
        if turn.session not in judged:
            attempt.passed = _passed(turn, was_to_be_verified="verified" in tags)
            if attempt.passed is not None or _is_neutral(turn):
                judged.add(turn.session)
        attempt.seconds += turn.seconds
        if turn.cost_usd is not None:
            attempt.cost_usd = (attempt.cost_usd or 0) + turn.cost_usd
    return list(found.values())


def _is_neutral(turn: api.PastTurn) -> bool:
    """Say whether the checks ran, and spoke neither for nor against the worker."""
    was_red_before = turn.outcome == "done" and turn.verify_status in ("failed", "error")  # a detected command
    return turn.outcome == "unproven" or turn.error_kind == "old_failures" or was_red_before


def _passed(turn: api.PastTurn, was_to_be_verified: bool) -> bool | None:
    if _is_neutral(turn) or turn.outcome == "checks_changed":
        return None
    if turn.outcome == "passed":
        return True
    if turn.verify_status == "failed" or turn.error_kind == "no_proof":
        return False
    if turn.outcome in ("suspect", "out_of_scope", "rejected"):
        return False
    gave_up = turn.outcome in ("no_change", "timed_out") or turn.error_kind == "loop"
    return False if gave_up and was_to_be_verified else None


def grades(own: list[Attempt], of_other_categories: list[Attempt]) -> list[Grade]:
    others = _grades(of_other_categories)
    scale = _OTHER_CATEGORIES / max(_OTHER_CATEGORIES, sum(grade.weight for grade in others))
    return [*_grades(own), *(Grade(value, weight * scale) for value, weight in others)]


def _grades(attempts: list[Attempt]) -> list[Grade]:
    found = []
    for attempt in attempts:
        freshness = 0.5 ** (max(0, time.time() - attempt.ended_at) / _HALF_LIFE)
        if attempt.passed is not None:
            found.append(Grade(attempt.passed, freshness))
        if attempt.rating is not None:
            found.append(Grade(attempt.rating / BEST, _RATING * freshness))
    return found


def prior(name: str, benchmarks: list[Benchmark], settings: api.Settings) -> tuple[list[Grade], list[str]]:
    """Grade a worker by its lead over the others on each benchmark, as those differ in difficulty, with sources."""
    worker = api.resolve_worker(name, settings)

    def is_this(listed: str) -> bool:
        with suppress(api.DispatchError):  # the user may list models that are not installed
            other = api.resolve_worker(listed, settings)
            return (other.backend, other.settings) == (worker.backend, worker.settings)
        return False

    leads, sources = [], []
    for benchmark in benchmarks:
        scores = benchmark.scores
        if len(scores) > 1 and (listed := next(filter(is_this, scores), None)):
            leads.append(scores[listed] - sum(scores.values()) / len(scores))
            sources.append(f"{benchmark.name} {scores[listed]:g} ({benchmark.source})")
    if not leads:
        return [], []
    chance = 0.5 + 0.5 * (sum(leads) / len(leads)) / _CERTAIN_LEAD
    return [Grade(min(1, max(0, chance)), _BENCHMARKS)], sources
