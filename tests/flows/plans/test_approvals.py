"""A task with `approve = true` waits for a person."""

import pytest

from dispatch_core import api
from dispatch_flows import api as flows
from harness.machine import eventually


def test_only_a_persons_approval_of_this_very_work_lets_a_task_start(plans, inside, monkeypatch):
    tasks = {
        "draft": {"run": "echo first > draft"},
        "ship": {"run": plans.logged("ship", "cp draft shipped"), "needs": "draft", "approve": True},
    }
    plans.write(tasks)
    waiting = flows.run_plan(plans.file, apply=True)
    assert (waiting.exit_code, waiting.error.kind, waiting.applied) == (11, "approval", False)
    plan = f"plan-{flows.read_plan(plans.file).id}"
    [shown] = flows.plan_status(plan).approvals
    assert "cp draft shipped" in shown.action
    assert "+first" in flows.approval_patch(plan, "ship")

    with pytest.raises(api.DispatchError, match="no message gives"):
        api.resume(plan, "yes, approved")
    with pytest.raises(api.NotAccepted):
        api.apply(waiting.id)
    for edit in ({"approve": False}, {"done": True}):
        plans.write(tasks | {"ship": tasks["ship"] | edit})
        with pytest.raises(api.DispatchError, match="an edit of the file cannot give it"):
            flows.run_plan(plans.file)
    plans.write(tasks)
    by_a_host = inside.dispatch("plan", "approve", plan, env={"CLAUDECODE": "1"})
    assert (by_a_host.returncode, "Only a person" in by_a_host.stderr) == (2, True)
    by_a_worker = api.run(api.Task("sh", f"dispatch plan approve {plan} 2>&1; touch tried", sandbox="none"))
    assert "Only a person" in by_a_worker.answer

    plans.write(tasks | {"draft": {"run": "echo second > draft"}})
    flows.run_plan(plans.file, apply=True)
    with pytest.raises(api.DispatchError, match="changed since you looked"):
        flows.approve_plan(plan, "ship", stamp=shown.stamp)
    assert plans.log() == []

    plans.write(tasks | {"slipped-in": {"run": plans.logged("slipped-in")}})
    assert plans.json("approve")["applied"]
    assert ((inside.repo / "shipped").read_text(), plans.log()) == ("second\n", ["ship"])


def test_a_run_that_waits_goes_on_after_each_approval_and_an_edit_takes_one_back(plans, inside):
    tasks = {
        "start": {"approve": True},
        "work": {"run": "touch work", "needs": "start"},
        "sign-off": {"approve": True, "needs": "work"},
    }
    plans.write(tasks, {"verify": "true"})
    assert flows.plan_file_status(plans.file).approvals == []  # no run has reached one
    plan = flows.start_plan(plans.file, wait_for_answers=True).id
    try:
        assert [listed.record.id for listed in api.each_job()] == [plan]
        with pytest.raises(api.DispatchError, match="does not wait for approval"):
            flows.approve_plan(plan, "sign-off")
        flows.approve_plan(plan)
        eventually(lambda: [approval.task for approval in flows.plan_status(plan).approvals] == ["sign-off"])
        flows.approve_plan(plan, "sign-off")
        assert [file.path for file in api.wait(plan, timeout=60).files] == ["work"]
    finally:
        flows.stop_plan(plan)

    plans.write(tasks | {"work": {"run": "touch other", "needs": "start"}}, {"verify": "true"})
    assert flows.run_plan(plans.file).error.message.startswith("sign-off: ")
    for ending in ({}, {"sign-off": {"run": "true", "needs": "work"}}):
        plans.write({"start": tasks["start"], "work": tasks["work"]} | ending)
        with pytest.raises(api.DispatchError, match="sign-off waited for a person's approval"):
            flows.run_plan(plans.file)
