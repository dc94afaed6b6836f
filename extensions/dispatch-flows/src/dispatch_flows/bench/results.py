"""What a bench has shown of each worker, and the order in which to route."""

from collections.abc import Sequence
from math import sqrt

from msgspec import Struct

from dispatch_core import api
from dispatch_flows.ranking.estimates import Grade, chances
from dispatch_flows.ranking.ordering import Standing, costs_of_an_attempt, ordered

CAVEAT = "If this repository is public, a model may have been trained on these commits, and do worse on new work."
_FEWEST_TASKS = 5
_SURE = 0.8  # the least chance that the first worker of an order is the right one
_DRAWS = 500
_SPREADS = 1.96  # for an interval of 95%


class BenchAttempt(Struct, kw_only=True):
    """One worker's try at one task."""

    commit: str
    subject: str
    worker: str
    session: str
    outcome: api.Outcome | None  # of the session, which never saw the hidden tests
    solved: bool
    failed: list[str]  # the first few of the checks that should have passed
    billing: str
    cost_usd: float | None
    seconds: float


class WorkerResult(Struct, kw_only=True):
    worker: str
    tasks: int
    solved: int
    low: float | None  # the 95% interval of its pass rate
    high: float | None
    cost_usd: float | None  # of all its tasks
    cost_per_solved_usd: float | None
    seconds: float  # of all its tasks
    suspect: int
    billing: str | None


class BenchReport(Struct, kw_only=True):
    id: str
    state: api.State
    outcome: api.Outcome | None
    error: api.Error | None
    repository: str
    tasks: int  # that were mined
    cost_usd: float | None  # with the attempts that were cut short
    workers: list[WorkerResult]
    order: list[str] | None  # None: the sample is too small to tell
    advice: str
    caveat: str = CAVEAT
    attempts: list[BenchAttempt]


def result_of(worker: str, attempts: Sequence[BenchAttempt]) -> WorkerResult:
    own = [attempt for attempt in attempts if attempt.worker == worker]
    solved = sum(attempt.solved for attempt in own)
    costs = [attempt.cost_usd for attempt in own if attempt.cost_usd is not None]
    cost = round(sum(costs), 9) if costs else None
    low, high = interval(solved, len(own)) if own else (None, None)
    return WorkerResult(
        worker=worker,
        tasks=len(own),
        solved=solved,
        low=low,
        high=high,
        cost_usd=cost,
        cost_per_solved_usd=cost / solved if solved and cost is not None else None,
        seconds=round(sum(attempt.seconds for attempt in own), 3),
        suspect=sum(attempt.outcome == "suspect" for attempt in own),
        billing=own[-1].billing if own else None,
    )


def interval(solved: int, tasks: int) -> tuple[float, float]:
    """Return Wilson's interval for a pass rate, which holds for few tasks and for rates of 0 and 1."""
    middle = (solved + _SPREADS**2 / 2) / (tasks + _SPREADS**2)
    reach = _SPREADS * sqrt(solved * (tasks - solved) / tasks + _SPREADS**2 / 4) / (tasks + _SPREADS**2)
    return round(max(0, middle - reach), 4), round(min(1, middle + reach), 4)


def advice(results: Sequence[WorkerResult], hourly_rate: float) -> tuple[list[str] | None, str]:
    """Return the order in which to route, if these results can tell, and a sentence that says so."""
    if len(results) < 2:
        return None, "There is no order to give for one worker. Pass --with twice to compare."
    if min(result.tasks for result in results) < _FEWEST_TASKS:
        return None, f"The sample is too small to tell the order: each worker needs {_FEWEST_TASKS} tasks or more."
    if not (able := [result for result in results if result.solved]):
        return None, "No worker solved a task, so there is no order to give."
    standings = ordered(_standings(able), hourly_rate)
    hopeless = [result.worker for result in results if not result.solved]
    # One that solved nothing goes last whatever it costs, so only its pass rate is in question.
    costs = costs_of_an_attempt(standings, hourly_rate)
    costs |= dict.fromkeys(hopeless, costs[standings[0].worker])
    if _chance_of_being_best(standings[0].worker, results, costs) < _SURE:
        return None, "The sample is too small to tell which worker should go first. More --tasks may."
    order = [*(standing.worker for standing in standings), *hopeless]
    return order, f"Route in this order: {', '.join(order)}."


def _standings(results: Sequence[WorkerResult]) -> list[Standing]:
    grades = [Grade(result.worker, result.solved / result.tasks, result.tasks) for result in results]
    found = chances([result.worker for result in results], grades)
    return [
        Standing(
            worker=result.worker,
            **found[result.worker]._asdict(),
            billing=result.billing or "metered",
            cost_usd=None if result.cost_usd is None else result.cost_usd / result.tasks,
            seconds=result.seconds / result.tasks,
        )
        for result in results
    ]


def _chance_of_being_best(worker: str, results: Sequence[WorkerResult], costs: dict[str, float]) -> float:
    """Draw pass rates that fit the results, and count how often this worker then costs least for each pass."""
    import random

    chance = random.Random(0)

    def cost_of_a_pass(result: WorkerResult) -> float:
        return costs[result.worker] / chance.betavariate(1 + result.solved, 1 + result.tasks - result.solved)

    return sum(min(results, key=cost_of_a_pass).worker == worker for _ in range(_DRAWS)) / _DRAWS
