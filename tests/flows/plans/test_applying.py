"""`plan apply`, as one change or one commit for each task."""

import pytest

from dispatch_core import api
from dispatch_flows import api as flows

SAYS = "printf 'Done.\\n```commit\\nfeat: add two\\n\\nOne was too few.\\n```\\n'"
TASKS = {
    "two": f"echo two >> a.txt; {SAYS}",
    "idle": {"run": "true"},
    "other": {"run": "touch other", "title": "Add the other file"},
    "copy": {"run": "cp a.txt copy", "needs": "two"},
}
SUBJECTS = ["feat: add two", "Add the other file", "Run cp a.txt copy"]


def commits(machine, since, until="HEAD"):
    """Each commit's subject and files."""
    log = machine.git("log", "--reverse", "--name-only", "--format=%x00%s", f"{since}..{until}")
    return [tuple(filter(None, entry.splitlines())) for entry in log.split("\0")[1:]]


def test_commits_for_each_task_land_together_or_not_at_all_and_are_rewound_together(plans, inside):
    start, hook = inside.git("rev-parse", "HEAD"), inside.repo / ".git/hooks/commit-msg"
    inside.write({"mine.txt": "uncommitted\n", ".git/hooks/commit-msg": "#!/bin/sh\n! grep -q '^Run' \"$1\"\n"})
    hook.chmod(0o755)
    plans.write(TASKS, plan={"title": "Count on"})
    flows.run_plan(plans.file)
    plan = api.find_job(str(plans.file)).id
    with pytest.raises(api.DispatchError, match="commit-msg hook refused"):
        api.apply(plan, per_part=True)
    assert (commits(inside, start), inside.git("status", "--short")) == ([], "?? mine.txt")

    hook.write_text("#!/bin/sh\n")
    each = list(zip(SUBJECTS, ["a.txt", "other", "copy"], strict=True))
    assert plans.json("apply", "--per-task")["applied"]
    assert (commits(inside, start), inside.git("status", "--short")) == (each, "?? mine.txt")
    api.rewind(plan)
    assert (commits(inside, start), inside.git("status", "--short")) == ([], "?? mine.txt")
    api.apply(plan, per_part=True, branch="tasks")
    assert commits(inside, start, "tasks") == each

    api.apply(plan, commit=True)
    assert inside.git("log", "-1", "--format=%B").splitlines() == ["Count on", "", *(f"- {one}" for one in SUBJECTS)]
    plans.write(TASKS | {"more": {"run": "cp copy more", "needs": "copy"}})
    flows.run_plan(plans.file)
    api.apply(plan, per_part=True)
    assert commits(inside, start)[1:] == [("Run cp copy more", "more")]


def test_a_task_that_is_rejected_after_it_passed_keeps_the_plan_from_landing(plans, inside):
    plans.write({"a": {"run": "touch a"}})
    merge = flows.run_plan(plans.file)
    [task] = flows.plan_file_status(plans.file).tasks
    api.reject(task.session, "Not like this.")  # as a review does that began before the plan took the work
    with pytest.raises(api.NotAccepted, match="rejected the work of a"):
        api.apply(merge.id)
    assert flows.plan_file_status(plans.file).outcome == "rejected"


def test_a_rejection_follows_half_done_work_into_the_next_try(plans, inside):
    plans.write({"a": f"[ -e half ] && touch whole && exit; touch half; {plans.logged('a', plans.gate())}"})
    plan = flows.start_plan(plans.file).id
    plans.await_start("a")
    flows.stop_plan(plan)
    api.reject(flows.plan_file_status(plans.file).tasks[0].session, "Not like this.")
    assert flows.run_plan(plans.file).outcome == "rejected"


def test_a_rejection_holds_when_the_task_starts_afresh_until_a_reviewer_approves(plans, inside):
    plans.write({"a": "touch a"})
    flows.run_plan(plans.file)
    api.reject(flows.plan_file_status(plans.file).tasks[0].session, "Not like this.")
    assert flows.run_plan(plans.file).outcome == "rejected"
    second_try = flows.plan_file_status(plans.file).tasks[0].session
    api.approve(second_try)
    assert flows.run_plan(plans.file).succeeded
