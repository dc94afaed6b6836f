"""A flow goes on after a crash, a stop or a question, and pays for no step twice."""

import os
import signal
from contextlib import suppress

import psutil
import pytest

from dispatch_core import api
from dispatch_flows import api as flows
from dispatch_flows.running.step_log import StepLog
from harness.machine import eventually

SOLVE = ["solve", "mend a.txt", "--with", "executor", "--planner", "planner", "--reviewer", "reviewer"]


@pytest.fixture
def solve(crew):
    crew.hire("planner", crew.SPEND(0.1) + "echo Mend it\n")
    crew.hire("executor", crew.SPEND(0.1) + "echo half > half.txt\n" + crew.GATE() + crew.FIX)
    crew.hire("reviewer", crew.SPEND(0.1) + crew.REVIEW("approve"))
    return [*SOLVE, *crew.CHECK]


def turns(machine):
    """The role and the number of turns of every session, oldest first."""
    records = sorted(machine.json("sessions"), key=lambda record: record["id"])
    return [(record["tags"]["role"], record["turns"]) for record in records]


def start_until_the_executor_works(machine, solve):
    flow = machine.json(*solve, "--background")
    eventually(lambda: list(machine.state.glob("work/*/tree/*/half.txt")))
    return flow


def test_after_sigkill_it_takes_up_the_session_that_went_on(machine, crew, solve):
    flow = start_until_the_executor_works(machine, [*solve, "--apply"])
    assert "still running" in machine.dispatch("resume", flow["id"]).stderr
    os.kill(flow["pid"], signal.SIGKILL)
    assert machine.json("wait", flow["id"])["outcome"] == "lost"

    crew.open_gate()
    executor = machine.json("wait", machine.json("show", flow["id"])["sessions"][1]["session"])["id"]
    assert "ended as lost" in machine.dispatch("apply", executor).stderr  # it has had no review
    verdict = machine.json("resume", flow["id"])
    assert (verdict["flow"], verdict["review"]["approved"], verdict["applied"]) == (flow["id"], True, True)
    assert turns(machine) == [("planner", 1), ("executor", 1), ("reviewer", 1)]
    assert (verdict["plan"].strip(), verdict["total"]["cost_usd"]) == ("Mend it", pytest.approx(0.3))
    assert "has finished" in machine.dispatch("resume", flow["id"]).stderr


def test_after_a_reboot_the_interrupted_worker_keeps_its_conversation_and_files(machine, crew, solve):
    flow = start_until_the_executor_works(machine, solve)
    processes = machine.processes()
    for sign in (signal.SIGSTOP, signal.SIGKILL):  # all at once, so that none can tidy up after another
        for process in processes:
            with suppress(psutil.Error):
                process.send_signal(sign)
    assert machine.json("wait", flow["id"])["outcome"] == "lost"

    crew.open_gate()
    verdict = machine.json("resume", flow["id"])
    assert verdict["review"]["approved"]
    assert [file["path"] for file in verdict["files"]] == ["a.txt", "half.txt"]
    assert turns(machine) == [("planner", 1), ("executor", 2), ("reviewer", 1)]


class Crash(BaseException):
    pass


def test_a_crash_just_before_or_after_any_step_repeats_none(inside, crew, task, tmp_path, monkeypatch):
    crew.hire("planner", "echo Mend it\n")
    crew.hire("broken", crew.CRASH)
    crew.hire("executor", 'echo "fixed $TURN" > a.txt\n')
    approve, reject = crew.REVIEW("approve"), crew.REVIEW("reject", ("high", "Not yet."))
    crew.hire("reviewer", f"if grep -q 2 a.txt; then {approve} else {reject} fi\n")
    calls = []

    def crashing(real):
        def call(*arguments):
            calls.append(real)
            if len(calls) % 2 == 0:  # so each step crashes once before it is taken, and once after
                real(*arguments)
            raise Crash

        return call

    monkeypatch.setattr(api, "start", crashing(api.start))
    monkeypatch.setattr(api, "resume", crashing(api.resume))
    verdict = None
    while not verdict:
        assert len(calls) <= 12
        control = flows.Control(log=StepLog(tmp_path / "steps.jsonl"))
        with suppress(Crash):
            options = {"planners": ["planner"], "reviewer": "reviewer", "control": control}
            verdict = flows.solve(task(), ["broken", "executor"], **options)

    assert (verdict.succeeded, verdict.review.approved, len(calls)) == (True, True, 12)
    assert turns(inside) == [("planner", 1), ("executor", 1), ("executor", 2), ("reviewer", 1), ("reviewer", 1)]
    assert [step.outcome for step in verdict.sessions[:2]] == ["done", "worker_failed"]


def test_an_answer_continues_the_flow_to_its_review(machine, crew, solve):
    crew.hire("executor", f'if [ $TURN = 1 ]; then echo "QUESTION: Which file?"; else {crew.FIX} fi\n')
    asked = machine.json(*solve)
    assert (asked["outcome"], asked["next"]) == ("needs_input", f'dispatch resume {asked["flow"]} "ANSWER"')
    assert "waits for an answer" in machine.dispatch("resume", asked["flow"]).stderr

    verdict = machine.json("resume", asked["flow"], "The one called a.txt")
    assert (verdict["id"], verdict["review"]["approved"]) == (asked["id"], True)
    assert "The one called a.txt" in crew.told(asked["id"])


def test_a_killed_race_goes_on_with_all_its_candidates(machine, crew):
    crew.hire("slow", crew.GATE() + crew.FIX)
    flow = machine.json("race", "mend a.txt", "--with", "slow", "--with", "slow", *crew.CHECK, "--background")["id"]
    eventually(lambda: len(machine.json("sessions")) == 2)
    assert machine.json("kill", flow)["outcome"] == "killed"
    crew.open_gate()
    assert machine.json("resume", flow)["outcome"] == "passed"
    assert turns(machine) == [("candidate", 2)] * 2 + [("mutants", 1)] * 2


def test_the_budget_covers_what_was_spent_before_a_resume_and_can_be_raised(machine, crew, solve):
    crew.open_gate()
    flow = machine.json(*solve, "--max-cost", "0.15")["flow"]
    spent = turns(machine)
    assert machine.json("resume", flow)["error"]["kind"] == "budget"
    assert turns(machine) == spent
    assert "only --max-cost and --apply" in machine.dispatch("resume", flow, "--retries", "1").stderr
    assert machine.json("resume", flow, "--max-cost", "1")["review"]["approved"]


def test_a_session_does_not_keep_what_was_left_of_its_flows_budget(machine, crew):
    crew.hire("first", crew.SPEND(0.9) + crew.BOTCH)
    crew.hire("second", f"if [ $TURN = 2 ]; then {crew.SPEND(2)} fi\n{crew.FIX}")
    verdict = machine.json("route", "mend a.txt", "--with", "first", "--with", "second", *crew.CHECK, "--max-cost", "1")
    assert verdict["outcome"] == "passed"
    assert machine.json("resume", verdict["id"], "again")["outcome"] == "passed"


def test_a_refused_resume_leaves_the_flow_as_it_was(machine, crew, solve):
    flow = start_until_the_executor_works(machine, solve)["id"]
    killed = machine.json("kill", flow)
    del crew.config["workers"]["reviewer"]
    crew.set()
    assert machine.dispatch("resume", flow).returncode == 2
    assert machine.json("show", flow) == killed
