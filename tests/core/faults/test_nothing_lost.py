"""Apply, rewind, discard and clean-up never cost the user or the worker an edit."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from dispatch_core import api
from harness.machine import DISPATCH, eventually

LINES = "".join(f"{number}\n" for number in range(20))


def status(machine):
    return machine.execute(["git", "status", "--porcelain"]).stdout.splitlines()


def test_apply_copes_with_the_user_having_moved_on(machine):
    machine.commit({"a.txt": LINES})
    record = machine.run("sed -i s/^2$/worker/ a.txt")
    machine.git("mv", "a.txt", "b.txt")
    machine.commit({"b.txt": LINES.replace("10", "committed")})
    machine.write({"b.txt": LINES.replace("10", "committed").replace("18", "unsaved")})
    for _ in range(2):
        assert machine.dispatch("apply", record["id"]).returncode == 0
        assert {"worker", "committed", "unsaved"} <= set((machine.repo / "b.txt").read_text().split())

    machine.write({"b.txt": (machine.repo / "b.txt").read_text().replace("14", "later")})
    assert machine.dispatch("rewind", record["id"]).returncode == 0
    expected = LINES.replace("10", "committed").replace("18", "unsaved").replace("14", "later")
    assert (machine.repo / "b.txt").read_text() == expected


@pytest.mark.parametrize(
    "mine", [{"a.txt": "mine\n"}, {"new": "mine\n", ".git/info/exclude": "new\n"}], ids=["edit", "ignored"]
)
def test_a_conflict_changes_nothing_and_names_the_file(machine, mine):
    record = machine.run("echo two > a.txt; echo x > new; touch other")
    machine.write(mine)
    before = status(machine)
    done = machine.dispatch("apply", record["id"])
    assert (done.returncode, status(machine)) == (1, before)
    assert next(iter(mine)) in done.stderr
    assert (machine.repo / next(iter(mine))).read_text() == "mine\n"
    assert not machine.json("show", record["id"])["applied"]


def test_apply_at_the_end_of_a_run_reports_a_conflict(machine):
    record = machine.run("echo two > a.txt; until [ -f go ]; do sleep 0.02; done", "--apply", "--background")
    machine.write({"a.txt": "mine\n"})
    eventually(Path(record["workspace"], "a.txt").exists)
    Path(record["workspace"], "go").touch()
    done = machine.dispatch("wait", record["id"])
    assert done.returncode == 1
    assert "Not applied" in done.stdout


def test_work_that_did_not_pass_needs_force(machine):
    record = machine.run("touch x", "--verify", "false", "--apply")
    assert "--force" in machine.dispatch("apply", record["id"]).stderr
    assert status(machine) == []
    assert machine.dispatch("apply", record["id"], "--force").returncode == 0
    assert status(machine) == ["?? x"]


def test_commit_takes_only_the_workers_change(machine):
    machine.commit({"a.txt": LINES})
    machine.write({"a.txt": LINES.replace("18", "mine"), "staged": "", "untracked": ""})
    machine.git("add", "staged")
    record = machine.run("sed -i s/^2$/worker/ a.txt", "--title", "Do it")
    assert machine.dispatch("apply", record["id"], "--commit").returncode == 0
    assert machine.git("show", "--format=%s by %an", "--numstat").split() == [
        "Do",
        "it",
        "by",
        "Test",
        "1",
        "1",
        "a.txt",
    ]
    assert status(machine) == [" M a.txt", "A  staged", "?? untracked"]


def test_branch_leaves_the_checkout_alone(machine):
    record = machine.run("touch x")
    assert "another branch name" in machine.dispatch("apply", record["id"], "--branch", "main").stderr
    machine.dispatch("apply", record["id"], "--branch", "fix", "-m", "Add x")
    assert (status(machine), machine.git("log", "--format=%s", "main..fix")) == ([], "Add x")


def test_resume_after_apply_starts_from_a_new_snapshot_at_the_same_path(machine):
    first = machine.run("touch first", "--apply")
    machine.write({"mine": ""})
    second = machine.json("resume", first["id"], "ls; touch second")
    assert (second["answer"].split(), second["workspace"]) == (["a.txt", "first", "mine"], first["workspace"])
    assert ([file["path"] for file in second["files"]], second["applied"]) == (["second"], False)


def test_rewind_goes_back_and_forth_between_turns(machine):
    name = machine.run("echo $TURN > a.txt", "--verify", "grep 3 a.txt", "--retries", "2")["id"]
    earlier = machine.json("rewind", name)
    assert (earlier["outcome"], earlier["verify"]["log"]) == ("verify_failed", None)
    assert "+2" in machine.dispatch("diff", name).stdout.split()
    assert machine.json("rewind", name, "--turn", "3")["outcome"] == "passed"
    assert "no turn 9" in machine.dispatch("rewind", name, "--turn", "9").stderr
    said = machine.dispatch("rewind", name, "--turn", "1").stderr
    assert said.endswith(f"Your checkout is as it was.\nTo return to the last turn: dispatch rewind {name} --turn 3\n")
    told = machine.json("resume", name, 'cat a.txt "$PROMPT"', "--no-verify")["answer"]
    assert told.startswith("1\nThe files were put back to how they stood after turn 1")


def test_rewind_does_not_overwrite_a_later_edit(machine):
    record = machine.run("echo two > a.txt; touch x", "--in-place")
    machine.write({"a.txt": "mine\n"})
    assert machine.dispatch("rewind", record["id"]).returncode == 1
    assert ((machine.repo / "a.txt").read_text(), (machine.repo / "x").exists()) == ("mine\n", True)


def test_discard_drops_the_workspace_and_refs_but_not_what_links_lead_to(machine):
    record = machine.run(f"ln -s {machine.repo} checkout; mkdir locked; touch locked/x; chmod 0 locked")
    assert [file["path"] for file in record["files"]] == ["checkout", "locked/x"]
    assert machine.dispatch("discard", record["id"]).returncode == 0
    assert (Path(record["workspace"]).exists(), machine.pins()) == (False, [])
    assert (machine.repo / "a.txt").exists()
    assert "discarded" in machine.dispatch("apply", record["id"]).stderr


def test_edits_made_by_hand_in_the_workspace_are_saved_before_it_goes(machine):
    record = machine.run("touch x")
    Path(record["workspace"], "by-hand").write_text("mine\n")
    assert "edits-1" in machine.dispatch("apply", record["id"]).stderr
    machine.dispatch("clean", "--keep", "0", "--remove")
    assert machine.git("show", machine.fetch(record, f"refs/dispatch/{record['id']}/edits-1") + ":by-hand") == "mine"


def test_old_sessions_go_by_themselves_but_live_and_unapplied_ones_stay(machine):
    machine.configure("keep_sessions = 1")
    live, unapplied = machine.run("sleep 999", "--background")["id"], machine.run("touch x")["id"]
    applied = machine.run("touch y", "--apply")["id"]
    newest = machine.run("true")["id"]
    eventually(lambda: [record["id"] for record in machine.json("sessions")] == [live, newest, unapplied])
    assert not any(pin.startswith(applied) for pin in machine.pins())
    assert machine.json("kill", live)["outcome"] == "killed"


def test_a_question_waits_for_its_answer_however_many_sessions_follow(inside):
    asking = api.run(api.Task("sh", "echo QUESTION: which one?"))
    assert api.clean(keep=0, remove=True) == []
    api.wait(api.resume(asking.id, "true").id)
    assert [removal.name for removal in api.clean(keep=0)] == [asking.id]


def test_a_start_that_was_killed_is_cleaned_away_once_it_is_old(machine):
    machine.commit({".gitattributes": "*.slow filter=slow\n"})
    machine.git("config", "filter.slow.clean", "kill -KILL $(cat ~/caller)")
    machine.write({"new.slow": "text"})
    machine.execute(["sh", "-c", f"echo $$ > ~/caller; exec {DISPATCH} run sh true"])
    eventually(lambda: not machine.processes())
    (marker,) = (machine.state / "live").glob("[0-9]*")
    assert (machine.json("sessions"), machine.json("clean")["items"]) == ([], [])

    os.utime(marker, (0, 0))
    machine.dispatch("clean", "--remove")
    assert list(machine.state.rglob(marker.name)) == []


@pytest.mark.parametrize(
    ("move", "undone"),
    [
        ("git checkout -q main", ["a.txt", "mine"]),
        ("git switch -qc fix main; git commit -q --allow-empty -m start", ["a.txt", "mine"]),
        ("git reset -q --hard HEAD~", ["a.txt", "mine"]),
        ("git switch -qc fix; git commit -q --allow-empty -m start", []),
        ("git commit -q --amend -m reworded", []),
        ("git reset -q HEAD~", []),
    ],
)
def test_a_worker_that_switches_commits_does_not_take_the_users_work_with_it(machine, move, undone):
    machine.write({"a.txt": "uncommitted\n", "mine": "untracked\n"})
    record = machine.run(f"{move}; touch x", "--verify", "ls x", "--apply")
    assert (record["outcome"], record["flagged"]) == ("out_of_scope" if undone else "passed", undone)
    assert [(machine.repo / name).read_text() for name in ("a.txt", "mine")] == ["uncommitted\n", "untracked\n"]


def test_the_history_outlives_its_sessions(inside):
    record = api.run(api.Task("sh", "true"))
    assert [removal.name for removal in api.clean(keep=0, remove=True)] == [record.id]
    assert api.sessions() == []
    assert api.query_history("SELECT session, turn, outcome FROM turns") == [(record.id, 1, "no_change")]


def test_an_idle_workspace_goes_and_its_commit_stays(machine):
    machine.configure("keep_workspace_days = 0")
    machine.commit({".gitignore": "notes/\n"})
    record = machine.run("echo two > a.txt; mkdir notes; echo ignored > notes/kept")
    os.utime(Path(record["patch"]).with_name("status.json"), (0, 0))
    assert "Would remove 1" in machine.dispatch("clean", "--idle-days", "7").stdout
    assert Path(record["workspace"]).exists()
    machine.dispatch("clean", "--idle-days", "7", "--remove")
    assert not Path(record["workspace"]).exists()
    assert machine.json("resume", record["id"], "cat a.txt notes/kept")["answer"] == "two\nignored"
    kept = Path(machine.json("apply", record["id"])["warnings"][-1].split()[-1])
    assert (kept / "notes/kept").read_text() == "ignored\n"


@pytest.mark.parametrize(
    ("damaged", "outcome"), [(["status.json"], "passed"), (["status.json", "verdict.json"], "lost")]
)
def test_a_truncated_status_file(machine, damaged, outcome):
    record = machine.run("echo two > a.txt", "--verify", "grep two a.txt")
    for name in damaged:
        os.truncate(Path(record["patch"]).with_name(name), 30)
    assert [(found["outcome"], found["files"]) for found in machine.json("sessions")] == [(outcome, record["files"])]


def test_a_session_whose_repository_is_gone_keeps_its_workspace_until_discarded(machine):
    record = machine.run("touch x")
    shutil.rmtree(machine.repo)
    machine.repo = machine.home
    assert "is gone" in machine.dispatch("apply", record["id"]).stderr
    machine.dispatch("clean", "--keep", "0", "--idle-days", "0", "--remove")
    assert Path(record["workspace"], "x").exists()
    assert machine.dispatch("discard", record["id"]).returncode == 0


def test_an_apply_that_fails_as_it_writes_is_rolled_back(machine):
    machine.commit({"pkg/m.py": "m\n", ".gitignore": "*.pyc\n"})
    machine.write({"pkg/m.pyc": "", "mine": ""})
    record = machine.run("mv pkg lib; ln -s lib pkg; echo two > a.txt; touch z")
    for options in ([], ["--commit"]):
        assert (machine.dispatch("apply", record["id"], *options).returncode, status(machine)) == (1, ["?? mine"])


def test_in_place_a_changed_gitignore_neither_takes_in_nor_drops_the_users_files(machine):
    machine.commit({".gitignore": ".env\n*.db\n"})
    machine.write({".env": "SECRET\n", "notes": "mine\n", "data/seed.db": ""})
    record = machine.run("echo notes > .gitignore; touch data/new", "--in-place")
    assert [file["path"] for file in record["files"]] == [".gitignore", "data/new"]
    assert machine.dispatch("rewind", record["id"]).returncode == 0
    assert (status(machine), (machine.repo / ".env").exists()) == (["?? notes"], True)


def test_in_place_what_verify_drops_stays_out_of_a_repair_turn(machine):
    record = machine.run("echo $TURN > a.txt", "--in-place", "--retries", "1", "--verify", "touch report; grep 2 a.txt")
    assert (record["outcome"], [file["path"] for file in record["files"]]) == ("passed", ["a.txt"])


def test_in_place_a_lost_run_is_saved_before_the_user_edits_on(machine):
    record = machine.run("touch x; sleep 999", "--in-place", "--background")
    eventually((machine.repo / "x").exists)
    os.kill(record["pid"], signal.SIGKILL)
    eventually((machine.state / "sessions" / record["id"] / "verdict.json").exists)
    machine.write({"mine": ""})
    machine.dispatch("rewind", record["id"])
    assert status(machine) == ["?? mine"]


def test_rewind_skips_a_turn_that_was_already_thrown_away(machine):
    name = machine.run("echo first > a.txt")["id"]
    for edit in ("bad", "good"):
        machine.json("resume", name, f"echo {edit} > a.txt")
        machine.dispatch("rewind", name)
        assert "+first" in machine.dispatch("diff", name).stdout


def test_rewind_takes_back_a_commit_that_is_still_head(machine):
    head, name = machine.git("rev-parse", "HEAD"), machine.run("touch x")["id"]
    machine.dispatch("apply", name, "--commit")
    machine.dispatch("rewind", name)
    assert (machine.git("rev-parse", "HEAD"), status(machine)) == (head, [])
    machine.dispatch("apply", name, "--branch", "side")
    assert "git branch -D side" in machine.dispatch("rewind", name).stderr


@pytest.mark.parametrize(
    "between", [[["apply"]], [["apply", "--commit"]], [["resume", "touch y"], ["rewind"]]], ids=str
)
def test_a_commit_is_made_once_and_taken_back_whatever_came_between(machine, between):
    head, name = machine.git("rev-parse", "HEAD"), machine.run("touch x")["id"]
    for action, *options in (["apply", "--commit"], *between, ["rewind"]):
        machine.dispatch(action, name, *options)
    assert (machine.git("rev-parse", "HEAD"), status(machine)) == (head, [])


def test_undoing_an_apply_that_wrote_nothing_keeps_the_turn_and_the_files(machine):
    head, name = machine.git("rev-parse", "HEAD"), machine.run("touch x")["id"]
    machine.write({"x": ""})
    machine.dispatch("apply", name, "--commit")
    record = machine.json("rewind", name)
    assert (record["outcome"], record["warnings"][0][:15]) == ("done", "No file changed")
    assert (machine.git("rev-parse", "HEAD"), status(machine)) == (head, ["?? x"])


def test_a_blank_branch_name_does_not_mean_the_users_files(machine):
    done = machine.dispatch("apply", machine.run("touch x")["id"], "--branch", "")
    assert (done.returncode, status(machine)) == (2, [])


def test_a_sessions_refs_go_with_it_after_its_linked_worktree_has(machine):
    machine.git("worktree", "add", "-q", "../linked")
    name = machine.run("touch x", cwd=machine.folder / "linked")["id"]
    machine.git("worktree", "remove", "../linked")
    machine.dispatch("discard", name)
    assert machine.pins() == []


def test_a_worker_can_mend_the_setup_that_it_broke(machine):
    machine.commit({".dispatch.toml": "setup = ['test ! -f broken']"})
    record = machine.run("touch broken")
    shutil.rmtree(record["workspace"])
    assert machine.json("resume", record["id"], "mv broken mended")["outcome"] == "done"


def test_each_of_two_applies_can_be_undone(machine):
    name = machine.run("touch first", "--apply")["id"]
    machine.json("resume", name, "touch second", "--apply")
    machine.dispatch("rewind", name)
    assert "Turn 1 was applied" in machine.json("rewind", name, "--turn", "0")["warnings"][0]
    assert (machine.json("rewind", name, "--turn", "1")["applied"], status(machine)) == (True, ["?? first"])
    machine.dispatch("rewind", name)
    assert status(machine) == []


@pytest.mark.parametrize("hide", ["git stash -q", "git checkout -qb fix; git commit -qam x; git checkout -q -"])
def test_work_in_a_stash_or_on_a_side_branch_is_saved(machine, hide):
    record = machine.run(f"echo two > a.txt; {hide}")
    machine.dispatch("clean", "--keep", "0", "--idle-days", "0", "--remove")
    assert (record["outcome"], Path(record["workspace"]).exists()) == ("no_change", False)
    machine.execute(["sh", "-c", record["warnings"][0].partition("To get it: ")[2]])
    assert machine.git("show", "FETCH_HEAD:a.txt") == "two"


def test_a_branch_that_holds_the_result_is_no_side_work(machine):
    record = machine.run("git checkout -qb fix; echo two > a.txt; git commit -qam x; git checkout -qb other")
    assert (len(record["files"]), record["warnings"]) == (1, [])


def test_an_ignored_file_that_a_run_in_place_could_change_is_kept_or_read_only(machine):
    machine.commit({".gitignore": "*.notes\ndata/\nlarge/\ndist/\n"})
    machine.write({"lost.notes": "mine", "same.notes": "", "data/deep/rows": "rows", "large/set": "", "dist/old": ""})
    os.truncate(machine.repo / "large/set", 300 * 1024 * 1024)
    record = machine.run("rm -rf lost.notes data large dist; true", "--in-place")
    copies = Path(record["warnings"][-1].split()[-1])
    assert {path.name: path.read_text() for path in copies.rglob("*") if path.is_file()} == {
        "lost.notes": "mine",
        "rows": "rows",
    }
    if record["sandbox"]["enforced_by"] == "landlock":
        assert "No copy is kept of these ignored files: large/." in record["warnings"]
    else:
        assert ((machine.repo / "large/set").exists(), (machine.repo / "dist").exists()) == (True, False)


def test_apply_and_rewind_keep_a_private_file_private(machine):
    machine.commit({"b.txt": ""})
    paths = [machine.repo / "a.txt", machine.repo / "b.txt"]
    for path in paths:
        path.chmod(0o600)
    record = machine.run("echo two | tee a.txt b.txt; chmod +x b.txt", "--apply")
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o600, 0o700]
    machine.dispatch("rewind", record["id"])
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o600, 0o600]


def test_the_keeper_of_an_earlier_turn_leaves_a_resumed_session_alone(inside):
    """As when a supervisor is killed after its verdict, while it tidies up."""
    name = api.run(api.Task("sh", "touch x")).id
    with open(inside.state / "sessions" / name / "lock") as earlier_lock:
        api.resume(name, "sleep 999")
        rescue = f"from dispatch_core.engine.supervisor import rescue; rescue({name!r}, 0)"
        subprocess.run([sys.executable, "-c", rescue], stdin=earlier_lock, check=True)
    assert api.kill(name).outcome == "killed"
