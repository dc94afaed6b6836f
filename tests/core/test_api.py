"""The Python API, and the interactive hand-over."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pexpect
import pytest

from dispatch_core import api, command
from harness.machine import DISPATCH, ROOT, eventually


@pytest.mark.parametrize("arguments", [["sessions"], ["show", "--help"], ["diff", "--help"]], ids=" ".join)
def test_a_command_that_only_reads_does_not_load_what_starts_a_run(machine, arguments):
    imported = machine.dispatch(*arguments, env={"PYTHONVERBOSE": "1"}).stderr
    assert "import 'dispatch_core.operations.reading'" in imported
    for heavy in ("dispatch_core.api", "dispatch_core.operations.starting", "dispatch_core.engine.supervisor"):
        assert f"import '{heavy}'" not in imported


def test_runs_from_threads_and_a_repository_cannot_stand_in_for_our_modules(inside):
    inside.write({"msgspec.py": "raise SystemExit('the repository was imported')"})
    tasks = [api.Task("sh", f"echo {number} > {number}", verify=["true"], apply=True) for number in range(3)]
    with ThreadPoolExecutor(3) as pool:
        assert [record.outcome for record in pool.map(api.run, tasks)] == ["passed"] * 3
    assert [(inside.repo / name).read_text() for name in "012"] == ["0\n", "1\n", "2\n"]


def test_work_is_handed_on_by_commit_and_can_be_verified_with_no_worker(inside):
    first = api.run(api.Task("sh", "touch first"))
    second = api.run(
        api.Task("sh2", "cat $PROMPT; cp first second", base=first.base, start=first.commit, context="So far")
    )
    assert "So far" in second.answer
    judged = api.run(api.Task(None, "Both", base=first.base, start=second.commit, verify=["ls first second"]))
    assert (judged.outcome, [file.path for file in judged.files]) == ("passed", ["first", "second"])
    assert api.reject(judged.id, "not like this").exit_code == 10
    with pytest.raises(api.DispatchError, match="--force"):
        api.apply(judged.id)


def test_a_run_imports_only_its_own_backend_and_a_list_no_engine(machine):
    def imported(*arguments):
        done = machine.execute([sys.executable, "-v", DISPATCH, *arguments])
        logs = "".join(path.read_text() for path in sorted(machine.state.glob("sessions/*/supervisor.log"))[-1:])
        return done.stderr + (logs if "run" in arguments else "")

    machine.run("true")
    modules = imported("run", "sh", "true")
    assert "import 'standin_backend'" in modules
    assert not any(f"import '{name}'" in modules for name in ("dispatch_codex", "keyring", "genai_prices"))
    assert "import 'dispatch_core.engine'" not in imported("sessions")


def test_the_core_names_no_vendor():
    vendors = ("codex", "deepseek", "gemini", "opencode", "copilot", "anthropic", "openai", "cursor-agent", "cursor's")
    sources = [path for path in (ROOT / "core/src").rglob("*.py") if path.name != "contract.py"]  # wire formats' names
    assert [(path.name, name) for path in sources for name in vendors if name in path.read_text().lower()] == []


def test_attach_stops_the_worker_opens_the_cli_and_verifies_on_leaving(machine, enforcer):
    record = machine.run("touch headless; sleep 999", "--verify", "ls headless by-hand", "--background")
    eventually(Path(record["workspace"], "headless").exists)
    assert "needs a terminal" in machine.dispatch("attach", record["id"]).stderr

    terminal = pexpect.spawn(DISPATCH, ["attach", record["id"]], env=machine.env, encoding="utf-8", timeout=60)
    terminal.expect(r"bash-[\d.]+[#$]")
    assert machine.json("show", record["id"])["state"] == "attached"
    terminal.sendline(f"touch by-hand {machine.repo}/escaped; exit")
    terminal.expect("verify passed")
    assert terminal.wait() == 0
    assert [file["path"] for file in machine.json("show", record["id"])["files"]] == ["by-hand", "headless"]
    assert not (machine.repo / "escaped").exists()


def test_surplus_presses_of_ctrl_c_on_leaving_the_cli_harm_nothing(machine, enforcer):
    record = machine.run("touch headless")
    terminal = pexpect.spawn(DISPATCH, ["attach", record["id"]], env=machine.env, encoding="utf-8", timeout=60)
    terminal.delaybeforesend = None
    terminal.expect(r"bash-[\d.]+[#$]")
    terminal.sendline("touch by-hand; exit")
    eventually(Path(record["workspace"], "by-hand").exists)
    terminal.expect(r"exit\r\n(?s:.*)exit\r\n")

    while terminal.expect([pexpect.EOF, pexpect.TIMEOUT], timeout=0.002):
        terminal.sendintr()

    after = machine.json("show", record["id"])
    assert (terminal.wait(), after["outcome"], after["warnings"]) == (0, "done", [])
    assert [file["path"] for file in after["files"]] == ["by-hand", "headless"]


def test_a_cli_that_dies_gives_the_terminal_back_so_that_ctrl_c_stops_a_long_verify(machine, enforcer):
    arguments = ["attach", "--new", "sh", "--verify", "sleep 999"]
    terminal = pexpect.spawn(DISPATCH, arguments, cwd=machine.repo, env=machine.env, encoding="utf-8", timeout=60)
    terminal.expect(r"bash-[\d.]+[#$]")
    terminal.sendline("touch by-hand; stty raw; kill -KILL $$")
    terminal.expect("verify: sleep 999")
    terminal.sendintr()
    terminal.expect("killed(?s:.*)by-hand")
    assert terminal.wait() == 8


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


def test_a_task_that_may_change_nothing_is_still_verified(inside):
    outcomes = [api.run(api.Task("sh", "true", [check], allow_no_change=True)).outcome for check in ("true", "false")]
    assert outcomes == ["passed", "verify_failed"]


def test_a_rehearsal_refuses_a_base_that_is_no_commit(inside):
    with pytest.raises(api.DispatchError, match="'typo' is not a commit"):
        api.rehearse(api.Task("sh", "true", base="typo"))


def test_one_pattern_in_place_of_a_list_is_refused(inside):
    """Taken letter by letter, its `*` would allow every path."""
    with pytest.raises(api.DispatchError, match="`only`"):
        api.rehearse(api.Task("sh", "true", only="src/**"))


def test_a_sessions_owner_can_name_the_step_that_follows_a_pass(inside):
    records = [api.run(api.Task("sh", "touch x", [check], tags={"next": "go on"})) for check in ("true", "false")]
    assert [command.next_command(record).split()[:2] for record in records] == [["go", "on"], ["dispatch", "resume"]]
