"""A verify script that goes to the checkout by its absolute path tests the change, or gives no pass."""

import pytest

from harness.machine import need

BREAK, KEEP = "echo two > a.txt", "echo one more > a.txt"


@pytest.mark.parametrize(("script", "outcome"), [(BREAK, "verify_failed"), ("echo one, two > a.txt", "passed")])
def test_under_bubblewrap_it_tests_the_change_with_the_users_dependencies(machine, script, outcome):
    need("bwrap")
    check = f"set -e; cd {machine.repo}; git log -1; ls node_modules/a/a.js; grep one a.txt; grep two package.json"
    machine.commit({"go": check, "package.json": "{}", ".gitignore": "node_modules/\n"})
    machine.write({"node_modules/a/a.js": ""})
    record = machine.run(
        f"{script}; cp a.txt package.json",
        "--verify",
        "sh go",
        "--allow-check-edits",
        env={"DISPATCH_SANDBOX_ENFORCER": "bubblewrap"},
    )
    assert (record["outcome"], machine.git("status", "--porcelain")) == (outcome, "")


@pytest.mark.parametrize("script_folder", ["repo", "home"])
def test_with_no_sandbox_it_gives_no_pass_and_says_why(machine, script_folder):
    machine.write({f"{script_folder}/go": f"cd {machine.repo} && grep one a.txt"}, machine.folder)
    record = machine.run(BREAK, "--verify", f"sh {machine.folder}/{script_folder}/go", "--sandbox", "none")
    assert (record["outcome"], record["verify"]["status"]) == ("verify_failed", "error")
    assert f"go goes to {machine.repo} by its absolute path" in record["verify"]["tail"]


@pytest.mark.parametrize("way", ["cd {repo}", "cd {folder}/re*"], ids=["written out", "computed"])
def test_in_any_sandbox_the_users_code_cannot_pass_for_the_change(machine, enforcer, way):
    machine.commit({"go": way.format(repo=machine.repo, folder=machine.folder) + " && grep one a.txt"})
    assert machine.run(BREAK, "--verify", "sh go")["outcome"] == "verify_failed"


def test_a_script_can_be_allowed_to_read_the_checkouts_ignored_files(machine, enforcer):
    machine.commit({"go": f"DATA={machine.repo}/data; cat $DATA/big && grep more a.txt", ".gitignore": "data\n"})
    machine.write({"data/big": ""})
    assert f"--allow-read {machine.repo}/data" in " ".join(machine.run(KEEP, "--verify", "sh go")["warnings"])
    assert machine.run(KEEP, "--verify", "sh go", "--allow-read", "data")["outcome"] == "passed"
