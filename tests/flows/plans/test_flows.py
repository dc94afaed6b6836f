"""Tasks that are a solve or a race, or that name a reviewer."""

import os
import signal

from dispatch_core import api
from dispatch_flows import api as flows
from harness.machine import eventually


def turns():
    """Who took each turn that has ended."""
    return [model for (model,) in api.query_history("SELECT requested_model FROM turns ORDER BY ended_at")]


def test_a_solve_survives_a_kill_a_stop_and_a_question_and_is_reviewed(plans, crew, inside):
    crew.hire("thinker", "echo 'Write fixed.'")
    crew.hire("doer", f'[ $TURN = 1 ] && echo "QUESTION: Sure?" && exit\n{crew.FIX}')
    crew.hire("critic", crew.GATE() + crew.REVIEW("approve"))
    task = {"prompt": "mend", "flow": "solve", "planner": "thinker", "reviewer": "critic", "verify": crew.CHECK[1]}
    plans.write({"mend": task}, {"worker": "doer"})
    assert flows.run_plan(plans.file).outcome == "needs_input"

    plan = f"plan-{flows.read_plan(plans.file).id}"
    running = api.resume(plan, "Yes.")
    eventually(lambda: len(flows.plan_status(plan).tasks[0].steps) == 3)
    os.kill(running.pid, signal.SIGKILL)
    api.wait(plan)
    assert [task.state for task in flows.plan_status(plan).tasks] == ["running"]
    assert flows.plan_text(flows.plan_status(plan)).endswith(f"next: dispatch resume {plan}")
    api.resume(plan)
    flows.stop_plan(plan)
    assert flows.plan_status(plan).outcome == "killed"

    crew.open_gate()
    assert flows.run_plan(plans.file).outcome == "passed"
    assert turns() == ["thinker", "doer", "doer", "critic", "critic"]
    assert [step.role for step in flows.plan_status(plan).tasks[0].steps] == ["planner", "executor", "reviewer"]


def test_a_rejection_blocks_the_task_until_the_reviewer_approves(plans, crew, inside):
    crew.hire("critic", f"grep -q good b && {crew.REVIEW('approve')} grep -q good b || {crew.REVIEW('reject')}")
    tasks = {
        "a": {"prompt": "echo bad > b", "reviewer": "critic", "rounds": 0},
        "then": {"run": "cp b c", "needs": "a"},
    }
    plans.write(tasks | {"idle": {"prompt": "true", "reviewer": "critic", "allow_no_change": True}})
    assert flows.run_plan(plans.file, jobs=1).outcome == "rejected"
    session = flows.plan_file_status(plans.file).tasks[0].session

    api.wait(api.resume(session, "echo good > b; exit").id)
    assert [task.state for task in flows.plan_file_status(plans.file).tasks] == ["ready", "passed", "waiting"]
    assert inside.stored_file(flows.run_plan(plans.file).commit, "c") == "good"
    assert turns() == [None, "critic", None, None, "critic"]


def test_a_race_keeps_to_the_backends_limit_and_its_winner_is_reviewed(plans, crew, inside):
    crew.config["allow_write"] = [str(plans.shared)]
    alone = f"mkdir {plans.shared}/busy || exit 1; sleep 0.3; rmdir {plans.shared}/busy\n"
    crew.hire("botcher", alone + crew.BOTCH)
    crew.hire("fixer", alone + crew.FIX)
    crew.hire("critic", crew.REVIEW("approve"))
    task = {"prompt": "mend", "flow": "race", "worker": ["botcher", "fixer"], "reviewer": "critic"}
    plans.write({"mend": task}, {"verify": crew.CHECK[1]}, concurrency={"sh": 1})
    assert flows.run_plan(plans.file).outcome == "passed"
    [mend] = flows.plan_file_status(plans.file).tasks
    assert [step.outcome for step in mend.steps] == ["verify_failed", "passed", "done"]
    assert (mend.worker, turns()) == ("fixer", ["botcher", "fixer", "critic"])


def test_defaults_go_to_the_tasks_that_they_fit_and_a_key_that_cannot_is_refused(plans, inside):
    fitting = {"step": {"run": "true"}, "look": {"prompt": "x", "role": "explore"}, "gate": {"approve": True}}
    plans.write(fitting | {"work": "x"}, {"flow": "solve", "reviewer": "sh2", "expect": "change"})
    kinds = [(task.spec.kind, task.spec.expect) for task in flows.read_plan(plans.file).tasks()]
    assert kinds == [("shell", None), ("worker", None), ("approval", None), ("solve", "change")]

    unfit = {
        "'worker' is for a worker": {"run": "true", "worker": "sh"},
        "a blank run command": {"run": " "},
        "a race needs two": {"prompt": "x", "flow": "Race"},
        "'flow' has a wrong value. Give": {"prompt": "x", "flow": "review"},
        "'planner' goes with": {"prompt": "x", "planner": "sh"},
        "'reviewer' is for a task that changes": {"prompt": "x", "read_only": True, "reviewer": "sh"},
        "'batch' packs": {"prompt": "x", "batch": 2},
        "'verify' has no use": {"approve": True, "verify": "true"},
        "'approved' is not for the file": {"prompt": "x", "approved": True},
        "'network' widens": {"run": "true", "network": "open"},
    }
    plans.write(unfit)
    problems = flows.validate_plan(plans.file).problems
    assert [(problem.task, problem.message[: len(problem.task)]) for problem in problems] == [
        (key, key) for key in unfit
    ]
