"""What the evidence of its tasks means for a plan."""


def test_unproven_work_unblocks_and_suspect_work_blocks(machine, crew, plans):
    machine.commit(crew.PROJECT)
    tasks = {
        "docs": "echo words > README",
        "more": {"prompt": "echo more >> README", "needs": "docs"},
        "stub": crew.STUB,
        "uses": {"prompt": "touch x", "needs": "stub"},
    }
    plans.write(tasks, {"verify": "true"})
    done = plans.command("run")

    assert done.stdout.startswith("suspect  plan.toml  2 of 4 tasks passed (2 unproven), 1 failed, 1 blocked")
    assert plans.tasks()["stub"]["error"]["message"].startswith("calc.py:")


def test_the_merge_is_judged_as_its_tasks_were(machine, crew, plans):
    red = "import unittest\n\nclass Old(unittest.TestCase):\n    def test_red(self):\n        assert False\n"
    machine.commit(crew.PROJECT | {"test_old.py": red})
    tasks = {"look": {"prompt": "ls", "read_only": True, "no_verify": True}, "mul": crew.MUL("calc.mul(2, 3) == 6")}
    plans.write(tasks, {"verify": crew.UNITTEST, "expect": "change", "allow_old_failures": True, "mutants": True})
    verdict = plans.run()

    assert (verdict["outcome"], verdict["evidence"]["old_failures"]) == ("passed", ["test_old.Old.test_red"])
    assert verdict["evidence"]["mutants"]["tried"]


def test_a_task_that_is_not_verified_cannot_expect_anything(plans):
    plans.write({"look": {"prompt": "ls", "read_only": True, "expect": "change"}})
    done = plans.command("validate")
    assert "'expect' is judged by verify" in done.stdout + done.stderr


def test_the_merge_runs_a_detected_command_beside_those_that_tasks_name(machine, plans):
    machine.commit({"Makefile": "test:\n\ttest ! -e left -o ! -e right\n"})
    plans.write({"left": "touch left", "right": {"prompt": "touch right", "verify": "test -e right"}})
    verdict = plans.run()

    assert set(plans.states(verdict).values()) == {"passed"}
    assert (verdict["outcome"], verdict["verify"]["command"]) == ("verify_failed", "make test")
