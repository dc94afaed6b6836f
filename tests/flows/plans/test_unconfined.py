"""`--sandbox none`, which only the user can choose."""

import pytest


@pytest.fixture
def no_enforcer(machine):
    machine.write({"bin/bwrap": "#!/bin/sh\necho no namespaces >&2; exit 1"}, machine.folder)
    (machine.folder / "bin/bwrap").chmod(0o755)
    machine.env |= {"PATH": f"{machine.folder}/bin:{machine.env['PATH']}", "DISPATCH_SANDBOX_ENFORCER": "bubblewrap"}


def test_the_flag_that_a_refusal_suggests_runs_the_tasks_and_the_merge(plans, machine, no_enforcer):
    plans.write(
        {
            "look": {"prompt": "cat a.txt", "sandbox": "read-only"},
            "write": {"prompt": "touch made", "needs": "look", "sandbox": "workspace-write", "verify": "test -f made"},
        }
    )
    refused = plans.command("run")
    assert (refused.returncode, "--sandbox none" in refused.stderr) == (2, True)
    assert plans.command("run", "--dry-run", "--sandbox", "none").returncode == 0

    verdict = machine.json("wait", plans.run("--background", "--sandbox", "none")["id"])
    assert (verdict["outcome"], plans.paths_in(verdict)) == ("passed", ["made"])
    modes = {name: machine.json("show", task["session"])["sandbox"] for name, task in plans.tasks().items()}
    found = {name: (sandbox["mode"], sandbox["enforced_by"]) for name, sandbox in modes.items()}
    assert found == {"look": ("read-only", None), "write": ("none", None)}


def test_it_holds_for_one_run_and_causes_no_rerun(plans, machine):
    outside = machine.home / "outside"
    first = plans.logged("first", f"echo first >> {outside}; touch one")
    plans.write({"first": first})
    plans.run("--sandbox", "none")
    plans.write({"first": first, "second": plans.logged("second", f"echo second >> {outside}; touch two")})
    assert plans.paths_in(plans.run()) == ["one", "two"]
    assert (plans.log(), outside.read_text()) == (["first", "second"], "first\n")


def test_a_plan_can_be_drafted_with_it(plans, machine, no_enforcer):
    machine.write({"planner.sh": """printf '[tasks.a]\\nprompt = "x"\\n'"""}, machine.home)
    plans.configure(f'[backends.sh]\nscript = "{machine.home}/planner.sh"')
    assert machine.json("plan", "draft", "anything", "--planner", "sh", "--sandbox", "none")["tasks"] == 1
