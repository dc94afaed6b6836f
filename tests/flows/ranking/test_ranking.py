import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dispatch_core import account, api
from dispatch_core.plugin import Window
from dispatch_core.sessions import history
from dispatch_flows import api as flows
from dispatch_flows.ranking.ordering import Grade, Standing, estimate, ordered


def remember(model, outcome, times=1, ago=0, **fields):
    for _ in range(times):
        verify = {"passed": "passed", "verify_failed": "failed"}.get(outcome)
        known = {"session": api.new_id(), "turn": 1, "ended_at": time.time() - ago, "seconds": 10, "backend": "sh"}
        known |= {"requested_model": model, "outcome": outcome, "verify_status": verify, "tags": "{}"}
        history.add_turn(api.PastTurn(**dict.fromkeys(api.PastTurn.__struct_fields__) | known | fields))


@pytest.fixture
def pool(crew, inside):
    for name in ("a", "b"):
        crew.hire(name, crew.FIX)
    crew.set(pool=["a", "b"])
    return crew


def order(category=None):
    return [standing.worker for standing in flows.rank(category=category)]


def test_one_pass_does_not_outrank_nine_of_ten(machine, pool):
    remember("a", "passed", seconds=1)
    remember("b", "passed", 9)
    remember("b", "verify_failed")
    assert machine.dispatch("rank").stdout.splitlines()[1].split(maxsplit=7) == [
        "b", "83%", "(70-97)", "9/10", "metered", "$0.11", "10s", "likelier to pass",
    ]  # fmt: skip


def test_only_verified_outcomes_count_and_a_repair_is_no_second_run(pool):
    remember("a", "limited", ago=1e6)
    remember("a", "worker_failed", error_kind="auth")
    remember("a", "done")
    remember("a", "verify_failed", verify_status="error")
    remember("a", "verify_failed", session="repaired", ago=5)
    remember("a", "passed", session="repaired", turn=2)
    remember("b", "rejected", verify_status="passed")
    assert [(standing.passes, standing.runs) for standing in flows.rank()] == [(1, 1), (0, 1)]


def test_suspect_counts_against_and_unproven_or_old_failures_for_nothing(pool):
    remember("a", "passed", verify_status="failed")  # beside old failures that were allowed
    remember("a", "verify_failed", error_kind="old_failures")
    remember("a", "verify_failed", session="repaired", ago=5)
    remember("a", "unproven", verify_status="passed", session="repaired", turn=2)
    remember("b", "suspect", verify_status="passed")
    remember("b", "verify_failed", verify_status="passed", error_kind="no_proof")
    assert [(standing.passes, standing.runs) for standing in flows.rank()] == [(1, 1), (0, 2)]


def test_a_category_has_its_own_order(pool):
    for good, bad, category in ("abx", "bay"):
        remember(good, "passed", 8, tags=f'{{"category":"{category}"}}')
        remember(bad, "verify_failed", 8, tags=f'{{"category":"{category}"}}')
    assert (order("x"), order("Y")) == (["a", "b"], ["b", "a"])


def test_a_rating_counts_once_and_outlives_its_session(machine, pool):
    session = api.run(api.Task("b", "mend a.txt")).id
    assert machine.dispatch("rate", session, "11").returncode == 2
    flows.rate(session, 0)
    assert order() == ["a", "b"]
    assert machine.json("rate", session, "10") == {"session": session, "worker": "sh:b", "score": 10}
    api.discard(session)
    api.clean(remove=True, keep=0)
    assert [(s.worker, round(s.estimate, 2)) for s in flows.rank()] == [("b", 0.75), ("a", 0.5)]


def test_benchmarks_compare_only_those_who_share_them_and_yield_to_evidence(pool):
    shared = {"name": "hard", "source": "my notes", "scores": {"a": 10, "b": 30, "not-installed": 20}}
    pool.set(benchmarks=[shared, {"name": "easy", "source": "a blog", "scores": {"a": 99}}])
    assert [(s.worker, s.benchmarks) for s in flows.rank()] == [
        ("b", ["hard 30 (my notes)"]),
        ("a", ["hard 10 (my notes)"]),
    ]
    remember("a", "passed", 6)
    remember("b", "verify_failed", 6)
    assert order() == ["a", "b"]

    pool.set(benchmarks=[{"name": "hearsay", "scores": {}}])
    with pytest.raises(api.DispatchError, match="source"):
        flows.rank()


def test_a_limit_with_no_reset_backs_off_further_only_after_a_whole_cool_down(pool):
    def minutes():
        cooling = flows.rank(["a"])[0].cooling_until
        return cooling and round((cooling.timestamp() - time.time()) / 60)

    remember("a", "limited", 3, ago=120, billing="subscription")
    assert (minutes(), order()) == (58, ["b", "a"])
    remember("a", "limited", ago=4000, billing="subscription")
    assert minutes() == 298
    remember("a", "passed")
    assert minutes() is None


def standing(worker, passes, failures, **facts):
    mean, low, high = estimate([Grade(1, passes), Grade(0, failures)])
    return Standing(worker=worker, estimate=mean, low=low, high=high, **facts)


@pytest.mark.parametrize(
    ("loser", "winner", "reason"),
    [
        ({"billing": "subscription", "seconds": 1}, {"billing": "free", "seconds": 9}, "cheaper plan"),
        ({"cost_usd": 0.01}, {"billing": "subscription"}, "cheaper plan"),
        ({"cost_usd": 1, "seconds": 1}, {"cost_usd": 0.5, "seconds": 9}, "costs less"),
        ({"cost_usd": 1, "seconds": 9}, {"cost_usd": 1.1, "seconds": 1}, "faster"),
        ({}, {}, "more quota"),
    ],
)
def test_equals_are_told_apart_by_plan_cost_speed_and_quota(loser, winner, reason):
    field = [standing("loser", 8, 2, **loser), standing("winner", 8, 2, **winner)]
    best = ordered(field, {"loser": 5, "winner": 90}.get)[0]
    assert best.worker == "winner"
    assert reason in best.reason


def test_an_unknown_price_is_no_advantage():
    field = [standing("unpriced", 1, 1), standing("priced", 2, 1, cost_usd=1)]
    assert ordered(field, lambda _: None)[0].worker == "priced"


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 40), st.none() | st.floats(0, 5)), min_size=1, max_size=6))
def test_a_worker_that_is_clearly_worse_never_comes_first_however_cheap(records):
    field = [standing(str(n), passes, failures, cost_usd=cost) for n, (passes, failures, cost) in enumerate(records)]
    result = ordered(field, lambda _: None)
    assert sorted(s.worker for s in result) == [s.worker for s in field]
    assert all(s.high >= later.estimate - 0.05 for n, s in enumerate(result) for later in result[n:])


def test_quota_breaks_a_tie_and_a_window_that_has_reset_is_ignored(pool, monkeypatch):
    windows = {"a": Window("week", 70), "b": Window("day", 99, datetime(2020, 1, 1, tzinfo=UTC))}
    balances = {name: [SimpleNamespace(windows=[window, Window("month", 10)])] for name, window in windows.items()}
    monkeypatch.setattr(account, "balances", lambda names, seconds: balances[names[0]])
    for name in windows:
        pool.hire(name, pool.FIX, billing="subscription")
    assert [(standing.worker, standing.quota_left) for standing in flows.rank()] == [("b", 90), ("a", 30)]


def test_a_wait_that_was_over_before_the_turn_is_no_cool_down_unless_it_recurs(pool):
    for expected in (False, True):
        remember("a", "limited", retry_at=time.time() - 1, billing="subscription")
        assert bool(flows.rank(["a"])[0].cooling_until) == expected
