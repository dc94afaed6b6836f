"""`dispatch verify` gives the verdict with no worker, and an apply says when the verdict no longer holds."""

import pytest

from dispatch_core import api

CHECK = "grep -q two a.txt && test ! -e veto"


def test_it_judges_the_current_branch_and_files_from_where_they_left_main(machine):
    machine.git("switch", "-qc", "topic")
    machine.commit({"a.txt": "two\n"})
    machine.git("switch", "-q", "main")
    machine.commit({"veto": ""})
    machine.git("switch", "-q", "topic")
    machine.write({"untracked": ""})
    record = machine.json("verify", "--verify", CHECK)
    assert (record["outcome"], [file["path"] for file in record["files"]]) == ("passed", ["a.txt", "untracked"])
    assert machine.json("verify", "--base", "HEAD", "--verify", CHECK)["outcome"] == "unproven"
    assert "nothing to apply" in machine.dispatch("apply", record["id"]).stderr
    assert len(machine.json("clean", "--keep", "0")["items"]) == 2


def test_it_judges_a_session_on_top_of_the_files_as_they_are_now(machine):
    name = machine.run("echo two > a.txt", "--verify", CHECK)["id"]
    machine.write({"veto": ""})
    assert machine.dispatch("verify", name).returncode == 1
    (machine.repo / "veto").rename(machine.repo / "harmless")
    assert machine.dispatch("verify", name).stdout.splitlines()[-1] == f"next: dispatch apply {name}"
    assert machine.dispatch("apply", name).stderr == ""
    assert machine.json("verify", name)["outcome"] == "passed"


def test_apply_says_when_the_merged_result_was_not_verified(machine):
    name = machine.run("echo two > a.txt", "--verify", CHECK)["id"]
    machine.write({"veto": ""})
    assert f"not verified. To check it: dispatch verify {name}" in machine.dispatch("apply", name).stderr


def test_a_program_can_have_the_merge_verified_first(inside):
    name = api.run(api.Task("sh", "echo two > a.txt", verify=[CHECK])).id
    inside.write({"veto": ""})
    with pytest.raises(api.DispatchError, match="on top of it the work is verify_failed"):
        api.apply(name, verify_merge=True)
    assert (inside.repo / "a.txt").read_text() == "one\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [([], "Pass --verify"), (["--base", "nowhere"], "not a commit"), (["x", "--base", "main"], "Leave out")],
)
def test_what_cannot_be_verified_is_refused(machine, arguments, words):
    done = machine.dispatch("verify", *arguments)
    assert (done.returncode, words in done.stderr) == (2, True)
