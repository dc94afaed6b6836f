"""The stand-in's CLI would obey `.sh/*.json` and `.sh/hooks`."""

from pathlib import Path

from harness.machine import eventually

SETTINGS = {".sh/a.json": "a", ".sh/b.json": "b", ".sh/hooks/start": "start"}


def test_they_are_out_of_the_workspace_for_the_turn_and_only_an_edit_enters_the_change(machine):
    machine.commit(SETTINGS | {".sh/rules.md": "rules", ".gitignore": "own.json", ".worktreeinclude": "own.json"})
    machine.write({".sh/own.json": "own"})
    moved_to = "$(sed -n 's/^Do not restore.* from \\(.*\\)\\.$/\\1/p' $PROMPT)"
    script = f"find .sh -type f | sort; cp {moved_to}/.sh/b.json .sh; printf + >> .sh/b.json"

    first = machine.run(script, "--verify", "test -f .sh/a.json -a -f .sh/hooks/start")
    record = machine.json("resume", first["id"], script)

    assert record["answer"].split() == [".sh/own.json", ".sh/rules.md"]
    assert (record["verify"]["status"], [file["path"] for file in record["files"]]) == ("passed", [".sh/b.json"])
    assert machine.stored_file(record["commit"], ".sh/b.json") == "b++"


def test_a_link_is_moved_in_place_of_its_target_and_comes_back_after_a_crash(machine):
    machine.write({"elsewhere/a.json": "a"}, machine.home)
    (machine.repo / ".sh").symlink_to(machine.home / "elsewhere")
    record = machine.run("test -L .sh || touch started; sleep 600", "--background")
    eventually(Path(record["workspace"], "started").exists)
    assert (machine.home / "elsewhere/a.json").exists()

    machine.execute(["kill", "-9", machine.json("show", record["id"])["pid"]])

    assert [file["path"] for file in machine.json("wait", record["id"])["files"]] == ["started"]


def test_in_the_users_folder_they_are_hidden_or_the_job_is_refused(machine, enforcer):
    machine.commit(SETTINGS)
    look = "cat .sh/a.json .sh/hooks/start; echo looked"

    assert machine.json("ask", "sh", look)["answer"] in ("{}looked", "looked")
    (advice, *_) = machine.json("ask", "sh", "cat .sh/hooks/start")["warnings"]
    assert "hides .sh/hooks/start" in advice
    done = machine.dispatch("run", "sh", f"({look}) > seen", "--in-place", "--allow-write", machine.repo)

    if enforcer == "landlock":
        assert (done.returncode, "without --in-place" in done.stderr) == (2, True)
    else:
        assert (machine.repo / "seen").read_text() in ("{}looked\n", "looked\n")
    assert machine.git("status", "--porcelain", ".sh") == ""
