"""Handing a session's CLI to the user's terminal."""

from pathlib import Path

import pexpect

from harness.machine import DISPATCH, eventually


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
