"""`dispatch rank` against trying the cheapest worker first, in a seeded simulation of invented workers.

    python benchmarks/routing.py [named] [tuning] [unseen] [--repeats N] [--hourly-rate USD]

The ranking was tuned on the `named` and `tuning` pools only. The results do not depend on the machine.
"""

import argparse
import random
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from dispatch_flows.ranking.estimates import Grade, chances
from dispatch_flows.ranking.ordering import Standing, ordered

TASKS = 100  # that one user gives, starting with no history
SIZES = ("short", "medium", "long")  # of a prompt; the ranking is told them, and here they mean nothing
TUNING_SEEDS, UNSEEN_SEEDS = range(1, 41), range(7001, 7025)


class Worker(NamedTuple):
    pass_rate: float
    price: float  # dollars an attempt
    billing: str = "metered"
    seconds: float = 180


class Pool(NamedTuple):
    workers: list[Worker]  # none: each user has four random ones
    shared: float = 0.7  # how often a task is equally hard for every worker, so that a hand-over is no fresh draw
    hard_share: float = 0  # of the tasks, which then have a category that says so
    hardness: float = 1  # the power to which such a task raises each pass rate


History = Counter[Grade]
Strategy = Callable[[list[Worker], History, frozenset[str]], list[int]]

NAMED = {
    "bargain": Pool([Worker(0.90, 1.00), Worker(0.86, 0.15), Worker(0.45, 0.05)]),
    "fair prices": Pool([Worker(0.90, 1.00), Worker(0.65, 0.30), Worker(0.35, 0.05)]),
    "flat rate": Pool([Worker(0.90, 1.00), Worker(0.80, 0, "subscription"), Worker(0.30, 0, "free")]),
    "random": Pool([]),
}


def drawn_pool(seed: int) -> Pool:
    """Draw two to five workers. In half of the pools the better ones cost more, and in a third some tasks are hard."""
    chance = random.Random(seed)
    size = chance.randint(2, 5)
    rates = [chance.uniform(0.1, 0.95) for _ in range(size)]
    prices = [0.03 * 50 ** chance.random() for _ in range(size)]
    if chance.random() < 1 / 2:
        rates.sort()
        prices.sort()
    workers = [Worker(rate, price, seconds=chance.uniform(60, 600)) for rate, price in zip(rates, prices, strict=True)]
    if chance.random() < 1 / 4:
        workers[0] = workers[0]._replace(price=0, billing="subscription")
    hard_share = chance.uniform(0.2, 0.5) if chance.random() < 1 / 3 else 0
    return Pool(workers, chance.uniform(0.3, 0.9), hard_share, chance.uniform(2, 4))


def by_price(workers: list[Worker], _history: History, _traits: frozenset[str]) -> list[int]:
    return sorted(range(len(workers)), key=lambda number: (workers[number].price, workers[number].billing != "free"))


def by_rank(hourly_rate: float) -> Strategy:
    def strategy(workers: list[Worker], history: History, traits: frozenset[str]) -> list[int]:
        grades = [grade._replace(weight=times) for grade, times in history.items()]
        found = chances([str(number) for number in range(len(workers))], grades, traits)
        standings = [
            Standing(
                worker=name, **chance._asdict(), billing=worker.billing, cost_usd=worker.price, seconds=worker.seconds
            )
            for (name, chance), worker in zip(found.items(), workers, strict=True)
        ]
        return [int(standing.worker) for standing in ordered(standings, hourly_rate)]

    return strategy


def simulate(pool: Pool, strategy: Strategy, repeats: int, hourly_rate: float = 0) -> tuple[float, float]:
    """Return the cost for each pass, and the attempts for each task. Every strategy meets the same tasks."""
    passes, attempts, spent = 0, 0, 0.0
    for seed in range(repeats):
        chance = random.Random(seed)
        workers = pool.workers or [Worker(chance.uniform(0.3, 0.95), 0.05 * 20 ** chance.random()) for _ in range(4)]
        workers = chance.sample(workers, len(workers))
        history = History()
        for _ in range(TASKS):
            is_hard = chance.random() < pool.hard_share
            traits = frozenset(["hard" if is_hard else "easy", chance.choice(SIZES)])
            shared = chance.random() if chance.random() < pool.shared else None
            difficulty = [chance.random() if shared is None else shared for _ in workers]
            for place, number in enumerate(strategy(workers, history, traits)):
                worker = workers[number]
                attempts += 1
                spent += worker.price + worker.seconds * hourly_rate / 3600
                passed = difficulty[number] < worker.pass_rate ** (pool.hardness if is_hard else 1)
                history[Grade(str(number), passed, 1, traits, follows_failure=place > 0)] += 1
                if passed:
                    passes += 1
                    break
    return spent / passes, attempts / (repeats * TASKS)


def compare(pools: dict[str, Pool], repeats: int, hourly_rate: float) -> None:
    print(f"\n{'pool':14}{'cheapest first':>18}{'dispatch rank':>18}{'cost':>9}{'attempts':>10}")
    ratios = []
    for name, pool in pools.items():
        rule, rank = (simulate(pool, one, repeats, hourly_rate) for one in (by_price, by_rank(hourly_rate)))
        ratios.append((rank[0] / rule[0] - 1, rank[1] / rule[1] - 1))
        cells = "".join(f"{f'${cost:.3f}  {attempts:.3f}':>18}" for cost, attempts in (rule, rank))
        print(f"{name:14}{cells}{ratios[-1][0]:>+9.1%}{ratios[-1][1]:>+10.1%}", flush=True)
    for title, summary in (("mean", lambda values: sum(values) / len(values)), ("worst", max)):
        cost, attempts = map(summary, zip(*ratios, strict=True))
        print(f"{title:50}{cost:>+9.1%}{attempts:>+10.1%}")


def main() -> None:
    sets = {
        "named": NAMED,
        "tuning": {f"seed {seed}": drawn_pool(seed) for seed in TUNING_SEEDS},
        "unseen": {f"seed {seed}": drawn_pool(seed) for seed in UNSEEN_SEEDS},
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="*", default=["named", "unseen"])
    parser.add_argument("--repeats", type=int, default=30)
    parser.add_argument("--hourly-rate", type=float, default=0)
    options = parser.parse_args()
    print(f"Cost for each pass and attempts for each task, over {options.repeats} users of {TASKS} tasks")
    for name in options.sets:
        compare(sets[name], options.repeats, options.hourly_rate)


if __name__ == "__main__":
    main()
