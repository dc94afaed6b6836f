"""Tokens, cost, and the guards that stop a worker and keep its work."""

import os
import signal

import pytest

from harness.machine import event, eventually

PRICES = "[prices.m]\ninput = 1000\noutput = 2000\ncached = 100"


def tokens(count, covers="call"):
    return event("usage", input_tokens=count, cached_tokens=0, output_tokens=0, covers=covers)


def calls(count, detail):
    call = '{"type": "tool_finished", "id": "1", "name": "shell", "detail": "%s", "output": "same"}'
    return f"for n in $(seq {count}); do printf '{call}\\n' {detail}; done\n"


@pytest.mark.parametrize(
    ("script", "options", "kind"),
    [
        (tokens(600) * 2, ["--max-cost", "1"], "budget"),
        (calls(4, "$n"), ["--max-tool-calls", "3"], "budget"),
        (calls(25, "ls"), [], "loop"),
    ],
)
def test_each_guard_stops_the_worker_and_keeps_its_work(machine, script, options, kind):
    machine.configure(PRICES)
    record = machine.run(f"touch x\n{script}sleep 999", "--model", "m", *options)
    assert (record["outcome"], record["error"]["kind"], len(record["files"])) == ("killed", kind, 1)
    assert record["usage"]["partial"]


def test_many_different_calls_are_no_loop(machine):
    record = machine.run(f"touch x\n{calls(100, '$n')}sleep 0.3")
    assert (record["outcome"], record["steps"]) == ("done", 100)


def test_a_cost_known_only_at_the_end_forbids_the_repair_turn(machine):
    machine.configure(PRICES)
    last_line = (tokens(2000) + event("finished")).replace("'\necho '", "\n")
    record = machine.run(
        f"touch x\n{last_line}", "--model", "m", "--max-cost", "1", "--verify", "false", "--retries", "3"
    )
    assert (record["outcome"], record["turns"], record["usage"]["cost_usd"]) == ("killed", 1, 2)


def test_a_subscription_counts_as_nothing(machine):
    machine.configure(f"{PRICES}\n[backends.sh]\nbilling = 'subscription'")
    record = machine.run(f"touch x\n{tokens(9000)}sleep 0.3", "--model", "m", "--max-cost", "0.01")
    assert (record["outcome"], record["usage"]["cost_usd"], record["usage"]["billing"]) == (
        "done",
        None,
        "subscription",
    )


@pytest.mark.parametrize(("covers", "total"), [("call", 100 + 200 + 500), ("turn", 200 + 500), ("conversation", 500)])
def test_tokens_add_up_across_a_resume(machine, covers, total):
    first = machine.run(tokens(100, covers) + tokens(200, covers))
    assert machine.json("resume", first["id"], tokens(500, covers))["usage"]["input_tokens"] == total


def test_cached_tokens_are_priced_as_such(machine):
    machine.configure(PRICES)
    record = machine.run(event("usage", input_tokens=1000, cached_tokens=400, output_tokens=50), "--model", "m")
    assert record["usage"]["cost_usd"] == pytest.approx(0.6 + 0.04 + 0.1)


@pytest.mark.parametrize("outcome", ["killed", "lost"])
def test_what_verify_had_printed_is_kept_when_it_is_stopped(machine, outcome):
    record = machine.run("touch b", "--verify", "ls b && echo so | tr o O && sleep 999", "--background")
    log = machine.state / "sessions" / record["id"] / "verify.log"
    eventually(lambda: log.exists() and "sO" in log.read_text())
    os.kill(record["pid"], signal.SIGTERM if outcome == "killed" else signal.SIGKILL)
    after = machine.json("wait", record["id"])
    assert (after["outcome"], after["verify"]["status"], after["verify"]["log"]) == (outcome, None, str(log))
    assert after["verify"]["tail"].endswith("b\nsO")
    assert "sO" in machine.dispatch("log", record["id"]).stdout
