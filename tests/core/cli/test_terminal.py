"""What the commands do only on a terminal or for a shell."""

import pexpect

from harness.machine import DISPATCH


def test_a_diff_on_a_terminal_leaves_out_binary_data(machine):
    name = machine.run("head -c 9000 /dev/urandom | cat <(printf '\\0') - > a.bin; echo two > a.txt")["id"]
    shown = pexpect.run(f"{DISPATCH} diff {name}", cwd=machine.repo, env=machine.env, encoding="utf-8", timeout=60)
    assert ("GIT binary patch" in shown, "+two" in shown, len(shown) < 2000) == (True, True, True)
    assert len(machine.dispatch("diff", name).stdout) > 9000


def test_progress_on_a_terminal_shows_the_step_the_time_and_tokens(machine):
    script = """echo '{"type": "usage", "input_tokens": 1500, "output_tokens": 7}'
        echo '{"type": "tool_started", "id": "1", "name": "shell", "detail": "think"}'; sleep 999"""
    terminal = pexpect.spawn(
        DISPATCH, ["run", "sh", script], cwd=machine.repo, env=machine.env, encoding="utf-8", timeout=60
    )
    terminal.expect(r"\ds · 1.5k in, 7 out · shell: think")
    terminal.sendintr()
    terminal.expect("killed")
    assert terminal.wait() == 8


def test_shell_completion_offers_backends_and_sessions(machine):
    def completed(*words):
        env = {"_DISPATCH_COMPLETE": "bash_complete", "COMP_WORDS": " ".join(words), "COMP_CWORD": str(len(words) - 1)}
        return [line.removeprefix("plain,") for line in machine.dispatch(env=env).stdout.split()]

    name = machine.run("true")["id"]
    assert completed("dispatch", "run", "cod") == ["codex"]
    assert completed("dispatch", "apply", name[:3]) == [name]
