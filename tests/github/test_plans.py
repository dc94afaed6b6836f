"""The pull request of a plan."""

import tomli_w

from .project import FIX, GROWS, ends_with


def test_it_has_a_commit_for_each_task_and_each_later_run_updates_it(project, machine, github):
    def run(tasks):
        plan = {"plan": {"title": "Count on"}, "defaults": {"worker": "sh", "verify": GROWS}, "tasks": tasks}
        machine.write({"my-plan.toml": tomli_w.dumps(plan)}, machine.folder)
        assert machine.dispatch("plan", "run", "../my-plan.toml").returncode == 0

    sneaky = f"touch b\n{ends_with('add b [skip ci]')}"
    tasks = {"a|1": {"prompt": FIX}, "b": {"prompt": sneaky, "needs": "a|1"}, "c": {"run": "touch c", "needs": "b"}}
    run(tasks)
    assert machine.json("pr", "../my-plan.toml", "--per-task")["opened"]
    assert project.subjects() == ["Run touch c", "add b skip ci", "fix: count to two"]
    [pull] = github.pulls
    assert pull["title"] == "Count on"
    assert (
        "| `a\\|1` | `sh` | passed |\n| `b` | `sh` | unproven |\n| `c` | a shell command | unproven |" in pull["body"]
    )

    machine.write({"mine.txt": "not for the pull request\n"})
    run(tasks | {"c": {"run": "touch d", "needs": "b"}})
    github.ci = lambda commit: {"test": "failure"}
    followed = machine.json("pr", "../my-plan.toml", "--follow")
    assert (len(github.pulls), followed["outcome"]) == (1, "verify_failed")
    assert "no one worker" in followed["error"]["message"]
    assert project.subjects()[0] == "Run touch d"
    assert project.on_remote("ls-tree", "--name-only", project.branch).split() == ["a.txt", "b", "d"]


def test_with_nobody_looking_no_hook_runs_the_workers_code(project, machine):
    for name in ("pre-commit", "pre-push"):
        machine.write({f".git/hooks/{name}": f"#!/bin/sh\ntouch {machine.folder}/hook-ran\n"})
        (machine.repo / f".git/hooks/{name}").chmod(0o755)
    done = machine.dispatch("run", "sh", FIX, "--verify", GROWS, "--pr")
    assert (done.returncode, (machine.folder / "hook-ran").exists()) == (0, False)
    assert "your hooks were skipped: pre-commit, pre-push" in done.stderr
