"""A plan's latest run, read by its id."""

import pytest

from dispatch_core import api, command
from dispatch_flows import api as flows


def test_a_failed_run_says_why_outlives_its_file_and_then_reads_as_discarded(plans, inside):
    plans.write({"good": {"run": "touch good"}, "bad": {"run": "echo no luck; false"}}, {"verify": "ls good"})
    flows.run_plan(plans.file)
    [listed] = flows.list_plans()
    status = flows.plan_status(listed.id)
    assert (status.state, status.outcome, listed.outcome) == ("finished", "worker_failed", "worker_failed")
    assert status.error.message == "bad: `echo no luck; false` failed. no luck"
    assert status.partial
    assert "merged in part" in flows.plan_text(status)
    assert "holds only 1 of 2 tasks" in command.verdict_text(status.result)
    assert "no luck" in inside.dispatch("log", status.tasks[1].session).stdout

    plans.write({"other": "x"})
    edited = flows.plan_status(listed.id)
    assert (edited.tasks, edited.error, edited.file_changed) == (status.tasks, status.error, True)
    assert [task.name for task in flows.plan_file_status(plans.file).tasks] == ["other"]
    plans.file.unlink()
    assert plans.states() == {"good": "passed", "bad": "failed"}

    flows.discard_plan(listed.id)
    discarded = flows.plan_status(listed.id)
    assert (discarded.state, discarded.running, discarded.tasks) == ("discarded", False, status.tasks)
    assert [(job.record.id, job.record.discarded) for job in api.each_job()] == [(f"plan-{listed.id}", True)]
    assert ([plan["state"] for plan in inside.json("plan", "list", "--all")], flows.list_plans()) == (["discarded"], [])
    with pytest.raises(api.DispatchError, match="was discarded"):
        api.resume(f"plan-{listed.id}")

    plans.write({"again": {"run": "touch again"}})
    api.discard(flows.run_plan(plans.file).id)
    assert flows.plan_status(listed.id).state == "discarded"
    later = api.run(api.Task(None, "a step", commands=["true"]))
    assert [job.record.id for job in api.each_job()] == [later.id, f"plan-{listed.id}"]
