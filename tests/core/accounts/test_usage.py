import time
from datetime import UTC, date, datetime

import pytest

from dispatch_core import account
from dispatch_core.sessions.history import PastTurn, add_turn

DAY = 86_400


def past(session, turn=1, **fields):
    defaults = {"ended_at": time.time(), "backend": "a", "model": "m", "outcome": "done", "billing": "metered"}
    add_turn(
        PastTurn(**dict.fromkeys(PastTurn.__struct_fields__) | defaults | fields | {"session": session, "turn": turn})
    )


def tokens(number, **fields):
    return {"input_tokens": number, "cached_tokens": number // 2, "output_tokens": number // 10, "partial": 0} | fields


@pytest.fixture
def history(inside):
    failed, passed = (
        {"outcome": o, "verify_status": v} for o, v in (("verify_failed", "failed"), ("passed", "passed"))
    )
    past("repaired", 1, **tokens(1000, cost_usd=0.5, ended_at=time.time() - 2 * DAY, **failed))
    past("repaired", 2, **passed)
    past("cheated", **tokens(2000, model="new", outcome="checks_changed", verify_status="passed", partial=1))
    past("silent", backend="b", model=None)
    past("plan", **tokens(4000, backend="c", billing="subscription", premium_requests=1.5))
    past("ancient", **tokens(8000, cost_usd=9, ended_at=time.time() - 90 * DAY))
    return inside


def test_sessions_count_once_and_unknown_is_not_zero(history):
    report = account.usage()
    total = report.total
    assert (total.sessions, total.verified, total.passed, total.pass_rate) == (4, 2, 1, 0.5)
    assert (total.input_tokens, total.cached_tokens, total.output_tokens, total.cost_usd) == (7000, 3500, 700, 0.5)
    assert (total.unreported, total.unpriced, total.partial, total.subscription) == (1, 1, 1, 1)
    assert [(row.backend, row.model, row.input_tokens, row.cost_usd, row.pass_rate) for row in report.by_model] == [
        ("a", "m", 1000, 0.5, 1),
        ("a", "new", 2000, None, 0),
        ("b", None, None, None, None),
        ("c", "m", 4000, None, None),
    ]
    assert [(row.sessions, row.input_tokens) for row in report.by_day] == [(0, 1000), (4, 6000)]
    assert account.usage(None).total.cost_usd == account.usage(10**9).total.cost_usd == 9.5


def test_the_text_keeps_subscriptions_apart_from_dollars(history):
    lines = [" ".join(line.split()) for line in history.dispatch("usage", "--by", "backend").stdout.splitlines()]
    assert lines[1:4] == [
        "a 2 50% of 2 3.0k 1.5k 300 $0.50 + unpriced",
        "b 1 - unknown unknown unknown unknown",
        "c 1 - 4.0k 2.0k 400 subscription (premium requests: 1.5)",
    ]
    assert lines[5].startswith("Offloaded since")
    assert lines[6] == "1 session reported no tokens."


def test_unproven_work_and_old_failures_stay_out_of_the_pass_rate(inside):
    for outcome in ("passed", "unproven", "suspect"):
        past(outcome, outcome=outcome, verify_status="passed")
    past("red", outcome="verify_failed", verify_status="failed", error_kind="old_failures")
    past("unrunnable", outcome="done", verify_status="error")  # a detected command that could not run
    total = account.usage().total
    assert (total.sessions, total.verified, total.unproven, total.pass_rate) == (5, 2, 1, 0.5)


def test_days_are_local(inside):
    past("late", ended_at=datetime(2025, 3, 1, 23, tzinfo=UTC).timestamp())
    for zone, day in (("UTC0", "2025-03-01"), ("JST-9", "2025-03-02")):
        assert inside.json("usage", "--days", "0", env={"TZ": zone})["by_day"][0]["day"] == day


def test_a_real_run_is_counted(machine):
    assert machine.dispatch("usage").stdout.startswith("No finished sessions since")
    machine.dispatch("ask", "acme", "hello")
    report = machine.json("usage", "--days", "2")
    assert date.fromisoformat(report["since"]) < date.fromisoformat(report["by_day"][0]["day"])
    assert [(row["backend"], row["sessions"], row["unreported"]) for row in report["by_backend"]] == [("acme", 1, 1)]
