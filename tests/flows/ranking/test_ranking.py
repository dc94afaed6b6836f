import json
import runpy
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
from dispatch_flows.ranking.estimates import Grade, chances
from dispatch_flows.ranking.ordering import Standing, ordered
from dispatch_flows.ranking.traits import tags_of
from harness.machine import ROOT


def remember(model, outcome, times=1, ago=0, **fields):
    for _ in range(times):
        verify = {"passed": "passed", "verify_failed": "failed"}.get(outcome)
        known = {"session": api.new_id(), "turn": 1, "ended_at": time.time() - ago, "seconds": 10, "backend": "sh"}
        known |= {"requested_model": model, "outcome": outcome, "verify_status": verify, "tags": "{}"}
        known["repository"] = "/elsewhere"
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
    assert machine.dispatch("rank").stdout.splitlines()[1].split()[:8] == [
        "b", "83%", "(66-93)", "9/10", "metered", "$0.11", "10s", "$0.13",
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


def test_limits_and_results_go_by_endpoint_and_account_and_those_of_format_1_count_for_all(crew, inside, monkeypatch):
    for name in ("one", "other"):
        crew.hire(name, crew.LIMIT(3600), model="m", api_key_variable=f"{name.upper()}_KEY")
        monkeypatch.setenv(f"{name.upper()}_KEY", f"the key of {name}")
    remember("m", "passed", 3, ago=60)

    def ranked():
        return {one.worker: (one.runs, bool(one.cooling_until)) for one in flows.rank(["one", "other"])}

    assert api.run(api.Task("one", "work")).outcome == "limited"
    assert ranked() == {"one": (3, True), "other": (3, False)}
    [(endpoint, account)] = api.query_history("SELECT endpoint, account FROM turns WHERE outcome = 'limited'")
    assert "key" not in account
    remember("m", "verify_failed", 2, ago=30, endpoint=endpoint, account=account)
    assert ranked() == {"one": (5, True), "other": (3, False)}
    monkeypatch.setenv("ONE_KEY", "a key of another account")
    assert ranked() == {"one": (3, False), "other": (3, False)}


def test_a_limit_at_one_gateway_leaves_the_same_model_at_another_alone(inside, monkeypatch):
    gateways = "".join(f'{name} = {{backend = "claude:m", base_url = "http://{name}.test/"}}\n' for name in "ab")
    inside.configure(f'[backends.claude]\nexecutable = "true"\n[workers]\n{gateways}')
    own = api.profile_of("a", api.load_settings(), inside.repo)
    identity = {"backend": "claude", "endpoint": own.endpoint, "account": own.account}
    remember("m", "passed", ago=60, **identity)
    remember("m", "limited", retry_at=time.time() + 60, **identity)
    standings = flows.rank(["a", "b"])
    assert [(one.worker, one.runs, bool(one.cooling_until)) for one in standings] == [("b", 0, False), ("a", 1, True)]

    endpoints = set()
    for url in ("http://a.test", "http://b.test"):  # in Claude Code's own settings
        inside.write({".claude/settings.json": json.dumps({"env": {"ANTHROPIC_BASE_URL": url}})}, inside.home)
        endpoints.add(api.profile_of("claude:m", api.load_settings(), inside.repo).endpoint)
    assert endpoints == {"http://a.test", "http://b.test"}


def test_a_task_like_those_that_were_hard_skips_the_weak_worker(pool):
    easy, hard = "mend the typo", "port the parser, " * 60
    for worker, cost, prompt, passes in (("a", 0.1, easy, 18), ("a", 0.1, hard, 1), ("b", 0.2, hard, 16)):
        facts = {"cost_usd": cost, "tags": json.dumps({"size": tags_of(prompt)["size"]})}
        remember(worker, "passed", passes, **facts)
        remember(worker, "verify_failed", 20 - passes, **facts)
    assert [flows.rank(prompt=prompt)[0].worker for prompt in (easy, hard, None)] == ["a", "b", "a"]


def test_the_users_time_can_outweigh_a_low_price(pool):
    remember("a", "passed", 10, cost_usd=0.1, seconds=900)
    remember("b", "passed", 10, cost_usd=0.5, seconds=60)
    assert order() == ["a", "b"]
    pool.set(hourly_rate=20)
    assert order() == ["b", "a"]


def test_failing_at_what_another_failed_at_counts_for_less():
    grades = [Grade("first", 0.5, 20), Grade("second", 0.5, 20, follows_failure=True)]
    found = chances(["first", "second"], grades)
    assert found["second"].estimate > found["first"].estimate == pytest.approx(0.5)


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.booleans(), st.integers(0, 500), st.frozensets(st.sampled_from("xy"))))
)
def test_one_more_pass_never_lowers_a_chance(records):
    grades = [Grade(*record) for record in records]
    before, after = (chances("ab", each, "x")["a"] for each in (grades, [*grades, Grade("a", 1, 1, frozenset("x"))]))
    assert 0 < before.low < before.estimate < before.high < 1
    assert after.estimate > before.estimate - 0.001


def standing(worker, passes, failures, **facts):
    chance = chances([worker], [Grade(worker, 1, passes), Grade(worker, 0, failures)])[worker]
    return Standing(worker=worker, **chance._asdict(), **facts)


@pytest.mark.parametrize(
    ("second", "first"),
    [
        (standing("b", 9, 1, cost_usd=1), standing("a", 4, 6, cost_usd=0.1)),  # weak, but the better buy
        (standing("b", 4, 16, cost_usd=0.1), standing("a", 9, 1, cost_usd=0.2)),  # clearly the worse buy
        (standing("b", 1, 0, cost_usd=0.11), standing("a", 0, 1, cost_usd=0.1)),  # one failure shows too little
        (standing("b", 3, 12, billing="free"), standing("a", 8, 2, billing="subscription")),
        (standing("b", 0, 40, billing="free"), standing("a", 8, 2, cost_usd=1)),
        (standing("b", 8, 2, billing="subscription"), standing("a", 8, 2, billing="free")),
        (standing("b", 8, 2, cost_usd=1, seconds=9), standing("a", 8, 2, cost_usd=1, seconds=1)),
        (standing("b", 1, 1), standing("a", 2, 1, cost_usd=1)),  # an unknown price is no advantage
    ],
)
def test_the_order_is_by_expected_cost_to_a_pass(second, first):
    assert ordered([second, first]) == ordered([first, second]) == [first, second]


def test_with_no_verify_to_hand_over_on_the_likeliest_goes_first():
    field = [standing("weak", 4, 6, cost_usd=0.1), standing("strong", 9, 1, cost_usd=1)]
    assert ordered(field, hands_over=False)[0].worker == "strong"


def test_in_the_simulation_it_costs_no_more_than_cheapest_first_and_takes_fewer_attempts():
    routing = SimpleNamespace(**runpy.run_path(ROOT / "benchmarks/routing.py"))
    saved = 0
    for pool in routing.NAMED.values():
        rule, rank = (routing.simulate(pool, one, repeats=5) for one in (routing.by_price, routing.by_rank(0)))
        assert rank[0] <= 1.03 * rule[0]
        assert rank[1] <= rule[1]
        saved += rule[1] - rank[1]
    assert saved > 0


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
