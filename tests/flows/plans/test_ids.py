"""A plan is a job: the commands take its id."""

import os
import signal

import pytest

from dispatch_core import api
from dispatch_flows import api as flows
from harness.machine import event, eventually


def test_after_sigkill_resume_goes_on_within_what_is_left_of_the_budget(plans, machine):
    plans.configure("[prices.m]\ninput = 1\noutput = 1\n")
    spend = event("usage", input_tokens=400_000, output_tokens=0)
    tasks = {
        "a": plans.logged("a", spend + "touch a"),
        "b": {"prompt": plans.logged("b", plans.gate() + spend + "touch b"), "needs": "a"},
        "c": {"prompt": plans.logged("c", spend + "sleep 60"), "needs": "b"},
    }
    plans.write(tasks, {"model": "m"})
    plan = plans.run("--background", "--max-cost", "1")
    plans.await_start("b")
    os.kill(plan["pid"], signal.SIGKILL)
    assert machine.json("wait", plan["id"])["outcome"] == "lost"

    plans.open_gate()
    assert machine.json("resume", plan["id"])["error"]["kind"] == "budget"
    assert plans.log() == ["a", "b", "c"]


def test_a_plan_is_answered_applied_and_discarded_by_its_id(plans, machine):
    plans.write({"a": "touch a", "ask": 'echo "QUESTION: Which colour?"'})
    partial = plans.run()
    ((plan, state, *_),) = (line.split() for line in machine.dispatch("sessions").stdout.splitlines()[1:])
    assert (plan, state) == (f"plan-{plans.json('status')['id']}", "needs_input")
    for name in (plan, partial["id"]):
        assert "ended as needs_input" in machine.dispatch("apply", name).stderr

    assert plans.paths_in(machine.json("resume", plan, "echo green > colour")) == ["a", "colour"]
    assert "+green" in machine.dispatch("diff", plan).stdout
    assert "no one conversation" in machine.dispatch("resume", plan, "more").stderr
    assert "had no worker" in machine.dispatch("rate", plan, "5").stderr
    assert machine.json("apply", plan)["applied"]
    assert not machine.json("rewind", plan)["applied"]
    assert machine.json("discard", plan)["discarded"]
    assert machine.json("plan", "list") == []


def test_an_option_that_a_run_could_not_keep_is_refused(inside, plans):
    plans.write({"asks": "echo QUESTION: which?"})
    assert "not a finite number" in plans.command("run", "--max-cost", "nan").stderr

    plan = flows.start_plan(plans.file, wait_for_answers=True).id
    try:
        (asking,) = eventually(lambda: flows.plan_status(plan).having("needs_input"))
        with pytest.raises(api.DispatchError, match="Answer without"):
            api.resume(plan, "touch answered", api.FollowUp(max_cost=1))
        assert api.show(asking.session).turns == 1
    finally:
        api.kill(plan)
