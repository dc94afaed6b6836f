import pexpect
import pytest

from harness.machine import DISPATCH

from .project import FIX, GROWS, MESSAGE, costs, ends_with, says

WORKFLOW = "mkdir -p .github/workflows; echo 'on: push' > .github/workflows/x.yml\n"


def checkout(machine):
    refs = machine.git("for-each-ref", "refs/heads", "refs/tags", "refs/stash")
    return refs, machine.git("status", "--porcelain", "--branch"), machine.git("diff"), machine.git("worktree", "list")


def test_a_draft_holds_the_work_alone_and_is_updated_in_place(project, machine, github):
    machine.commit({"b.txt": "b\n", ".github/PULL_REQUEST_TEMPLATE.md": "## Summary\n\n## Checklist\n- [ ] Docs\n"})
    machine.git("push", "-q")
    start = machine.git("rev-parse", "HEAD")
    machine.write({"b.txt": "my private edit\n", "notes.txt": "my private notes\n"})
    session = project.run(FIX + costs(0.25), "--model", "m")
    machine.git("tag", "-a", "-m", "private", "private", start)
    machine.git("config", "push.followTags", "true")
    machine.git("commit", "-q", "--allow-empty", "-m", "later")
    before = checkout(machine)

    opened = machine.json("pr")

    [pull] = github.pulls
    assert (pull["draft"], pull["baseRefName"], pull["title"]) == (True, "main", "fix: count to two")
    assert (opened["url"], opened["opened"], checkout(machine)) == (pull["url"], True, before)
    assert project.on_remote("log", "-1", "--format=%P|%an|%B", project.branch) == f"{start}|Test|{MESSAGE}"
    assert project.branches() == [project.branch, "main"]
    assert "private" not in project.on_remote("cat-file", "--batch-all-objects", "--batch")
    check = machine.json("show", opened["verdict"])
    assert (check["verifies"], check["outcome"]) == (session, "passed")
    places = [pull["body"].index(part) for part in ("## Summary", "too few", f"- `{GROWS}`", "$0.25", "## Checklist")]
    assert places == sorted(places)
    assert machine.json("show", session)["sent_to"] == pull["url"]

    assert machine.json("pr")["pushed"] is False
    pull["body"] = pull["body"].replace("[ ] Docs", "[x] Docs")
    project.push_as_colleague({"c.txt": "theirs\n"})
    machine.json("resume", session, f"echo three >> a.txt\n{ends_with('fix: count to three')}")
    updated = machine.json("pr")
    assert project.subjects() == ["fix: count to three", "a colleague's", "fix: count to two"]
    assert (project.file("a.txt"), project.file("c.txt"), len(github.pulls)) == ("one\ntwo\nthree", "theirs", 1)
    assert "[x] Docs" in pull["body"]
    assert (updated["commit"] in pull["body"], opened["commit"] in pull["body"]) == (True, False)

    pull.update(state="closed", merged=True)
    assert "was merged" in machine.dispatch("pr").stderr


def test_a_dry_run_needs_neither_gh_nor_a_remote(machine):
    machine.commit({"count.py": "N = 1\n", ".gitignore": "__pycache__\n"})
    test = "from count import N\ndef test_two(): assert N == 2"
    script = f"echo 'N = 2' > count.py; echo '{test}' > test_count.py\n{ends_with()}"
    machine.run(script, "--verify", "pytest -q", env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    machine.write({"bin/gh": "#!/bin/sh\nexit 9\n"}, machine.folder)
    (machine.folder / "bin/gh").chmod(0o755)

    done = machine.dispatch("pr", "--dry-run", env={"PATH": f"{machine.folder}/bin:{machine.env['PATH']}"})

    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "fix: count to two")
    assert "- `test_count.py::test_two`" in done.stdout
    assert str(machine.folder) not in done.stdout
    assert "has no remote on GitHub" in machine.dispatch("pr").stderr


@pytest.mark.parametrize(
    ("script", "verify", "complaint"),
    [
        ("echo more >> notes.txt", GROWS, "not committed"),
        ("cp notes.txt copy.txt", GROWS, "copy.txt would give away"),
        ("", f"{GROWS} && grep -q private notes.txt", "on its own it is verify_failed"),
        ("", "false", "--force"),
        ("echo $STANDIN_API_KEY > key.txt", GROWS, "key.txt holds a key"),
    ],
    ids=["edits it", "copies it", "needs it", "failed", "a key"],
)
def test_nothing_is_pushed_that_leaks_or_fails(project, machine, script, verify, complaint):
    machine.write({"notes.txt": "my private notes\n"})
    machine.run(f"{script}\n{FIX}", "--verify", verify, env={"STANDIN_API_KEY": "sk-dummy-0123456789abcdef"})
    done = machine.dispatch("pr")
    assert complaint in done.stderr
    assert (bool(done.returncode), project.branches(), project.github.pulls) == (True, ["main"], [])


def test_force_pushes_no_key(project, machine):
    key = {"STANDIN_API_KEY": "sk-dummy-0123456789abcdef"}
    machine.run("echo $STANDIN_API_KEY > key.txt", "--verify", "false", env=key)
    done = machine.dispatch("pr", "--force")
    assert ("key.txt holds a key" in done.stderr, project.branches()) == (True, ["main"])


def test_an_uncommitted_rename_cannot_carry_an_edit_into_a_workflow(project, machine):
    machine.commit({".github/workflows/x.yml": "".join(f"line: {n}\n" for n in range(20))})
    machine.git("push", "-q")
    machine.git("mv", ".github/workflows/x.yml", "x.txt")
    done = machine.dispatch("run", "sh", "echo more >> x.txt", "--pr")
    assert (done.returncode, project.branches()) == (1, ["main"])
    assert "would land in .github/workflows/x.yml" in done.stdout


def test_unpushed_commits_are_named_and_go_only_with_consent(project, machine, github):
    machine.git("checkout", "-qb", "mine")
    machine.git("commit", "-q", "--allow-empty", "-m", "half an idea")
    refused = machine.dispatch("run", "sh", FIX, "--pr")
    assert (refused.returncode, "half an idea" in refused.stderr, machine.json("sessions")) == (2, True, [])
    project.run()
    assert "half an idea" in machine.dispatch("pr").stderr

    for answer, branches in (("n", 1), ("y", 2)):
        terminal = pexpect.spawn(DISPATCH, ["pr"], cwd=machine.repo, env=machine.env, encoding="utf-8", timeout=60)
        terminal.expect(r"half an idea\s+Publish them too")
        terminal.sendline(answer)
        terminal.expect(pexpect.EOF)
        assert len(project.branches()) == branches
    assert (project.subjects(), github.pulls[0]["baseRefName"]) == (["fix: count to two", "half an idea"], "main")


def test_hooks_run_and_what_they_rewrite_is_verified(project, machine):
    machine.write({".git/hooks/pre-commit": "#!/bin/sh\necho formatted >> a.txt; git add a.txt\n"})
    (machine.repo / ".git/hooks/pre-commit").chmod(0o755)
    session, before = project.run(), checkout(machine)
    opened = machine.json("pr", "--branch", "mine", "--edit", env={"GIT_EDITOR": "sed -i s/count/go/"})
    assert (project.file("a.txt", "mine"), project.subjects()) == ("one\ntwo\nformatted", ["fix: go to two"])
    assert (opened["verdict"] != session, checkout(machine)) == (True, before)


def test_a_failure_after_the_push_is_made_good_and_no_branch_is_overwritten(project, machine, github):
    machine.git("push", "-q", "origin", "main:taken")
    project.run()
    assert "already has a branch taken" in machine.dispatch("pr", "--branch", "taken").stderr
    github.refuses = "PullRequestCreate"
    assert "Something went wrong" in machine.dispatch("pr").stderr
    github.refuses = None
    again = machine.json("pr")
    assert (again["opened"], again["pushed"], project.subjects()) == (True, False, ["fix: count to two"])


def test_a_fork_gets_the_branch_and_its_upstream_the_pull_request(project, machine, github):
    fork = machine.folder / "fork.git"
    machine.git("clone", "-q", "--bare", project.remote, fork)
    machine.git("remote", "rename", "origin", "upstream")
    machine.git("remote", "add", "origin", "git@github.com:me/shop.git")
    machine.git("config", f"url.{fork}.insteadOf", "git@github.com:me/shop.git")
    project.run()
    branch = machine.json("pr")["branch"]
    assert (github.pulls[0]["headRefName"], project.branches()) == (f"me:{branch}", ["main"])
    assert machine.git("--git-dir", fork, "show", f"{branch}:a.txt") == "one\ntwo"


def test_pr_on_a_run_stops_where_apply_would(project, machine, github):
    failed = machine.dispatch("run", "sh", FIX, "--verify", "false", "--pr")
    assert (failed.returncode, failed.stdout.split()[0]) == (1, "verify_failed")
    stopped = machine.dispatch("run", "sh", WORKFLOW + FIX, "--verify", GROWS, "--pr")
    assert "A person must first read .github/workflows/x.yml" in stopped.stdout
    assert (stopped.returncode, machine.dispatch("pr", "last", "--follow").returncode) == (1, 1)
    assert project.branches() == ["main"]

    assert machine.json("pr", "last")["opened"]
    assert machine.json("pr", "last", "--follow")["outcome"] == "passed"
    named = machine.json("run", "sh", WORKFLOW + says("Done."), "--only", ".github/workflows/x.yml", "--pr")
    assert named["sent_to"] == github.pulls[1]["url"]


def test_a_missing_login_is_refused_before_the_worker_starts(project, machine):
    done = machine.dispatch("run", "sh", FIX, "--pr", env={"GH_TOKEN": ""})
    assert (done.returncode, "gh auth login" in done.stderr, machine.json("sessions")) == (2, True, [])


def test_pr_waits_for_the_answer_to_a_question(project, machine, github):
    asked = machine.json("run", "sh", says("QUESTION: how far?"), "--verify", GROWS, "--pr")
    assert (asked["outcome"], github.pulls) == ("needs_input", [])
    assert machine.json("resume", asked["id"], FIX)["sent_to"] == github.pulls[0]["url"]


def test_work_that_was_applied_and_resumed_is_added_to_its_pull_request(project, machine):
    session = project.run()
    machine.json("pr")
    machine.json("apply", session)
    machine.json("resume", session, "echo three >> a.txt")
    machine.json("pr")
    assert (project.file("a.txt"), len(project.subjects())) == ("one\ntwo\nthree", 2)


def test_a_pull_request_that_was_opened_by_hand_is_used(project, machine, github):
    project.run()
    github.refuses = "PullRequestCreate"
    machine.dispatch("pr", "--branch", "mine")
    url = "https://github.com/acme/shop/pull/100"
    github.pulls.append({"number": 100, "url": url, "baseRefName": "main", "headRefName": "mine", "state": "open"})
    assert machine.json("pr")["url"] == url
