"""The user's repository is theirs: dispatch keeps its commits apart, and they outlast whatever happens there."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from dispatch_core import api
from harness.machine import eventually


def prune(machine):
    machine.git("reflog", "expire", "--expire=now", "--all")
    machine.git("gc", "-q", "--prune=now")


def test_a_run_adds_no_ref_and_no_object_to_the_users_repository(machine):
    machine.write({"private": "not for the remote\n"})
    before = sorted((machine.repo / ".git").rglob("*"))
    assert machine.run("echo two > a.txt", "--apply")["applied"]
    assert sorted((machine.repo / ".git").rglob("*")) == before


@pytest.mark.parametrize("is_pushed", [False, True], ids=["local", "pushed"])
def test_a_session_survives_rewritten_history_and_a_prune(machine, is_pushed):
    machine.commit({"old": "only in the first version\n"})
    machine.commit({"older": "this too\n"})
    if is_pushed:
        machine.git("update-ref", "refs/remotes/origin/main", "HEAD")
    record = machine.run("echo two > a.txt")
    machine.git("update-ref", "-d", "refs/remotes/origin/main")
    machine.git("reset", "-q", "--hard", "HEAD~2")
    machine.git("commit", "-q", "--amend", "-m", "reworded")
    prune(machine)
    shutil.rmtree(record["workspace"])

    resumed = machine.json("resume", record["id"], "cat old older a.txt; touch x", "--apply")
    assert resumed["answer"] == "only in the first version\nthis too\ntwo"
    assert machine.git("status", "--porcelain").split() == ["M", "a.txt", "??", "x"]


def test_a_prune_in_the_middle_of_a_capture_loses_nothing(machine):
    """The worker's first file is one that the user's repository holds, unreachable, until the filter prunes it."""
    machine.commit({".gitattributes": "*.slow filter=slow\n"})
    machine.git("hash-object", "-w", "--stdin", stdin="doomed\n")
    machine.git("config", "filter.slow.clean", f"env -i git -C {machine.repo} prune --expire=now; cat")
    record = machine.run("echo doomed > b.txt; echo new > c.txt; echo z > z.slow", "--sandbox", "none", "--apply")
    assert (record["outcome"], record["applied"]) == ("done", True)
    assert [(machine.repo / name).read_text() for name in ("b.txt", "c.txt")] == ["doomed\n", "new\n"]


def test_compacting_drops_only_what_no_session_needs(inside):
    inside.write({"untracked": "mine\n"})
    kept, dropped = (api.run(api.Task("sh", f"echo {word} > a.txt")) for word in ("kept", "dropped"))
    api.discard(dropped.id)
    api.run(api.Task("sh", "true"))
    eventually(lambda: not inside.processes())
    for path in Path(kept.store).rglob("*"):
        os.utime(path, (0, 0))
    repository = api.Repository.find(inside.repo)
    repository.store.compact(repository.git)

    inside.git("commit", "-q", "--amend", "-m", "reworded")
    prune(inside)
    assert not repository.resolve(dropped.commit)
    assert repository.git("show", f"{kept.commit}:a.txt", f"{kept.base}:a.txt", f"{kept.base}:untracked").split() == [
        "kept", "one", "mine",
    ]  # fmt: skip


def test_a_moved_repository_takes_its_sessions_along(machine):
    machine.write({"untracked": "mine\n"})
    applied, resumed = machine.run("echo two > a.txt"), machine.run("touch x")
    machine.repo = machine.repo.rename(machine.folder / "renamed")

    assert f"give the id of its job: {resumed['id']}" in machine.dispatch("apply").stderr
    assert machine.json("apply", applied["id"])["repository"] == str(machine.repo)
    assert (machine.repo / "a.txt").read_text() == "two\n"
    again = machine.json("resume", resumed["id"], "git log --format=%s -1 main; touch y", "--apply")
    assert (again["answer"], again["workspace"]) == ("work", resumed["workspace"])
    assert [(machine.repo / name).exists() for name in "xy"] == [True, True]


def test_an_apply_does_not_repeat_what_an_earlier_rewind_said(machine):
    name = machine.run("echo two > a.txt")["id"]
    warnings = [machine.json(command, name)["warnings"] for command in ("apply", "rewind", "apply")]
    assert list(map(len, warnings)) == [0, 1, 0]


def test_work_from_a_removed_worktree_applies_to_the_checkout_that_remains(machine):
    machine.git("worktree", "add", "-q", "../linked")
    name = machine.run("echo two > a.txt", cwd=machine.folder / "linked")["id"]
    machine.git("worktree", "remove", "../linked")
    assert machine.dispatch("apply", name).returncode == 0
    assert (machine.repo / "a.txt").read_text() == "two\n"


def test_work_never_goes_to_another_project(machine):
    name = machine.run("touch x")["id"]
    shutil.rmtree(machine.repo)
    machine.repo = machine.folder / "other"
    machine.git("init", "-q", machine.repo, cwd=machine.folder)
    machine.commit({"unrelated": ""})
    assert "from where it is now" in machine.dispatch("apply", name).stderr
    assert not (machine.repo / "x").exists()


@pytest.mark.parametrize("name", ["new.bin", "a.txt"])
def test_a_huge_file_is_left_out_named_and_kept(machine, name):
    record = machine.run(f"truncate -s 257M {name}; touch x", "--verify", "test ! -e new.bin && grep -x one a.txt")
    assert (record["verify"]["status"], [file["path"] for file in record["files"]]) == ("passed", ["x"])
    assert f"over 256 MB or 100 folders deep: {name}" in record["warnings"][0]
    machine.dispatch("apply", record["id"])
    machine.dispatch("clean", "--keep", "0", "--remove")
    assert Path(record["warnings"][0].split()[-1], name).stat().st_size == 257 << 20


def test_a_huge_untracked_file_of_the_users_stays_out_of_the_snapshot(machine):
    machine.execute(["truncate", "-s", "2G", "data.bin"])
    record = machine.run("ls; touch x", "--apply")
    assert (record["answer"], record["applied"], "data.bin" in record["warnings"][0]) == ("a.txt", True, True)


@pytest.mark.parametrize("levels", [1500, 3000])
def test_deep_folders_are_left_out_and_can_be_removed(machine, levels):
    nest = f"python -c \"import os; [(os.mkdir('d'), os.chdir('d')) for _ in range({levels})]; open('f', 'w')\""
    record = machine.run(f"touch x; {nest}", "--verify", nest)
    assert (record["verify"]["status"], [file["path"] for file in record["files"]]) == ("passed", ["x"])
    assert "Not in the patch" in record["warnings"][0]
    assert machine.dispatch("discard", record["id"]).returncode == 0
    assert not (machine.state / "work" / record["id"]).exists()


def test_a_failed_recovery_is_stored_and_tried_again_only_when_the_work_is_wanted(machine):
    machine.commit({".gitattributes": "*.odd filter=odd\n"})
    machine.git("config", "filter.odd.clean", "echo >> ~/tries; test -e ~/mended && cat")
    machine.git("config", "filter.odd.smudge", "cat")
    machine.git("config", "filter.odd.required", "true")
    record = machine.run("echo x > x.odd; sleep 999", "--background", "--sandbox", "none")
    eventually(Path(record["workspace"], "x.odd").exists)
    os.kill(record["pid"], signal.SIGKILL)
    assert record["workspace"] in machine.json("wait", record["id"])["warnings"][0]
    tries = (machine.home / "tries").read_text()
    assert machine.json("sessions")[0]["outcome"] == "lost"
    assert (machine.home / "tries").read_text() == tries

    (machine.home / "mended").touch()
    assert machine.dispatch("apply", record["id"], "--force").returncode == 0
    assert (machine.repo / "x.odd").read_text() == "x\n"
