"""`dispatch "TASK"`."""

import pexpect

from dispatch_scaffold.model import Say, Shell
from harness.machine import DISPATCH

SECOND_TIME_RIGHT = "echo $TURN > a.txt"


def test_it_uses_the_setting_and_one_repair_turn_unless_retries_is_set(machine):
    machine.env["DISPATCH_WORKER"] = "sh2"
    done = machine.dispatch(SECOND_TIME_RIGHT, "--verify", "grep 2 a.txt")
    assert done.stderr.startswith("worker: sh2\n")
    assert (done.stdout.split()[0], "2 turns" in done.stdout) == ("passed", True)
    machine.configure("retries = 0")
    assert machine.json(SECOND_TIME_RIGHT, "--verify", "grep 2 a.txt")["turns"] == 1
    asked = machine.dispatch("ask", "cat a.txt")
    assert (asked.stdout, asked.stderr.splitlines()[0]) == ("one\n", "worker: sh2")


def test_a_single_word_is_never_a_task_and_a_repository_cannot_choose_the_worker(machine):
    machine.configure('worker = "sh"')
    assert "in quotes" in machine.dispatch("fix", "the", "test").stderr
    assert machine.dispatch("config", "set", "worker", "nobody").returncode == 2
    machine.write({".dispatch.toml": 'worker = "sh2"'})
    assert "may not set 'worker'" in machine.dispatch("touch b").stderr
    assert machine.json("sessions") == []


def test_the_only_worker_signed_in_is_used_and_among_several_the_user_chooses_once(machine, model):
    assert "No worker is signed in" in machine.dispatch("edit it").stderr
    machine.use_real("codex", model, url_suffix="/v1")
    model.script = [Shell("echo two > a.txt"), Say("Done.")]
    assert machine.json("edit it")["backend"] == "codex"

    machine.use_real("claude", model)
    refused = machine.dispatch("edit it")
    assert (refused.returncode, "claude, codex" in refused.stderr) == (2, True)
    arguments = ["edit it", "--base", "no-such-commit"]  # so that it stops after the question
    terminal = pexpect.spawn(DISPATCH, arguments, cwd=machine.repo, env=machine.env, encoding="utf-8", timeout=60)
    terminal.expect("Which one gets your code")
    terminal.sendline("codex")
    terminal.expect("worker: codex")
    terminal.expect(pexpect.EOF)
    assert machine.json("config", "get", "worker") == "codex"
