"""From past attempts to each worker's chance on a task. Arithmetic only, so that it can be simulated.

The log-odds of a pass are a sum of terms: the worker's skill, how hard tasks with each trait are for everyone, and how
well they suit this worker. A term starts near zero, and moves as far as the attempts support. So one worker's failures
can show that a task is hard for all, and a worker that gets only what others failed at is not taken for a weak one.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from math import exp, sqrt
from typing import NamedTuple

# How far each kind of term is expected to stray, as a standard deviation in log-odds.
_SKILL = 1.5
_DIFFICULTY = 0.8
_SUITABILITY = 0.7
_AFTER_A_FAILURE = -0.7  # what a task that another worker failed at starts from
_SPREADS = 1.28  # either side of the estimate, for a range of about 80%
_MOST_STEPS = 25


class Grade(NamedTuple):
    worker: str
    value: float  # from 0, a failure, to 1, a pass
    weight: float = 1  # in attempts
    traits: frozenset[str] = frozenset()  # of its task, such as its category
    follows_failure: bool = False


class Chance(NamedTuple):
    estimate: float
    low: float
    high: float


class _Term(NamedTuple):
    worker: str | None  # None: it holds for all
    trait: str | None
    deviation: float
    start: float = 0


class _Group(NamedTuple):
    """Attempts that have the same terms."""

    terms: list[int]
    passes: float
    attempts: float


def chances(workers: Sequence[str], grades: Sequence[Grade], traits: Collection[str] = ()) -> dict[str, Chance]:
    """Estimate each worker's chance as the first to try a task that has these traits."""
    # A trait that every past task had tells nothing apart.
    traits = {trait for trait in traits if any(trait not in grade.traits for grade in grades)}
    totals: dict[tuple[str, frozenset[str], bool], list[float]] = defaultdict(lambda: [0, 0])
    for grade in grades:
        total = totals[grade.worker, grade.traits.intersection(traits), grade.follows_failure]
        total[0] += grade.value * grade.weight
        total[1] += grade.weight
    places: dict[_Term, int] = {}
    groups = [
        _Group([places.setdefault(term, len(places)) for term in _terms(*kind)], *total)
        for kind, total in totals.items()
    ]
    values, covariance = _fit(list(places), groups)

    found = {}
    for worker in workers:
        terms = _terms(worker, traits, follows_failure=False)
        seen = [places[term] for term in terms if term in places]
        odds = sum(values[place] for place in seen)
        variance = sum(covariance[row][column] for row in seen for column in seen)
        variance += sum(term.deviation**2 for term in terms if term not in places and term.trait is None)
        reach = _SPREADS * sqrt(variance)
        found[worker] = Chance(_chance(odds), _chance(odds - reach), _chance(odds + reach))
    return found


def _terms(worker: str, traits: Collection[str], follows_failure: bool) -> list[_Term]:
    terms = [_Term(worker, None, _SKILL)]
    for trait in sorted(traits):
        terms += [_Term(None, trait, _DIFFICULTY), _Term(worker, trait, _SUITABILITY)]
    if follows_failure:
        terms.append(_Term(None, None, _DIFFICULTY, _AFTER_A_FAILURE))
    return terms


def _fit(terms: list[_Term], groups: list[_Group]) -> tuple[list[float], list[list[float]]]:
    """Find the likeliest value of each term by Newton's method, and the covariance of those values."""
    values = [term.start for term in terms]
    covariance: list[list[float]] = []
    for _ in range(_MOST_STEPS):
        slope = [(term.start - value) / term.deviation**2 for term, value in zip(terms, values, strict=True)]
        curvature = [[0.0] * len(terms) for _ in terms]
        for place, term in enumerate(terms):
            curvature[place][place] = 1 / term.deviation**2
        for group in groups:
            chance = _chance(sum(values[place] for place in group.terms))
            for row in group.terms:
                slope[row] += group.passes - group.attempts * chance
                for column in group.terms:
                    curvature[row][column] += group.attempts * chance * (1 - chance)
        covariance = _inverse(curvature)
        steps = [sum(cell * part for cell, part in zip(row, slope, strict=True)) for row in covariance]
        longest = max(map(abs, steps), default=0)
        # A long step can overshoot, since the curve flattens.
        values = [value + step / max(1, longest / 2) for value, step in zip(values, steps, strict=True)]
        if longest < 0.05:
            break
    return values, covariance


def _inverse(matrix: list[list[float]]) -> list[list[float]]:
    """Invert a positive definite matrix in place, by Gauss-Jordan elimination. Importing numpy would take longer."""
    for place in range(len(matrix)):
        pivot, matrix[place][place] = matrix[place][place], 1
        scaled = matrix[place] = [cell / pivot for cell in matrix[place]]
        for number, row in enumerate(matrix):
            if number != place and (factor := row[place]):
                row[place] = 0
                matrix[number] = [cell - factor * part for cell, part in zip(row, scaled, strict=True)]
    return matrix


def _chance(log_odds: float) -> float:
    return 1 / (1 + exp(-log_odds))
