"""`dispatch init`."""

import socket
import tomllib

import pexpect
import pytest

from harness.machine import DISPATCH, need

GREEN = "import os, socket, unittest\nclass It(unittest.TestCase):\n    def test_plain(self): pass\n"
NEEDY = (
    GREEN
    + """    @unittest.skipUnless(os.environ.get("SHOP_API_TOKEN"), "no account")
    def test_shop(self): pass
    def test_file(self): open(".env").close()
"""
)


def on_a_terminal(machine, *answers):
    terminal = pexpect.spawn(DISPATCH, ["init"], cwd=machine.repo, env=machine.env, encoding="utf-8", timeout=90)
    for question, answer in answers:
        terminal.expect_exact(question)
        terminal.expect_exact("[y/N]")
        terminal.sendline(answer)
    printed = terminal.read()
    return terminal.wait(), printed


def test_it_writes_the_first_command_that_works_and_asks_nothing_in_a_script(machine):
    machine.commit({"Makefile": "test:\n\tno-such-program\n", "test_it.py": GREEN})
    done = machine.dispatch("init", stdin="y\ny\n")
    assert (done.returncode, "dispatch init --by-hand" in done.stdout) == (0, True)
    assert machine.git("status", "--short") == "?? .dispatch.toml"
    text = (machine.repo / ".dispatch.toml").read_text()
    assert tomllib.loads(text) == {"verify": ["python3 -m unittest"]}

    uncommented = "\n".join(line.removeprefix("# ") for line in text.splitlines() if "=" in line or "[" in line)
    machine.write({".dispatch.toml": uncommented})
    assert machine.json("config", "get", "retries") == 1
    assert machine.dispatch("init", "--verify", "true").returncode == 2
    assert (machine.repo / ".dispatch.toml").read_text() == uncommented


def test_with_no_tests_it_says_what_to_set(machine):
    done = machine.dispatch("init")
    assert (done.returncode, "No test command was found" in done.stdout) == (1, True)
    assert "not in a git repository" in machine.dispatch("init", cwd=machine.home).stderr


def test_it_names_each_difference_and_closes_those_that_the_user_agrees_to(machine):
    machine.commit({"test_it.py": NEEDY, ".gitignore": ".env\n__pycache__\n"})
    machine.write({".env": "PASSWORD=x\n"})
    machine.env["SHOP_API_TOKEN"] = "not-a-real-token"
    done = machine.dispatch("init", "--by-hand")
    assert done.returncode == 1
    assert "test_shop: passed by hand, skipped in the sandbox" in done.stdout
    assert "test_file: passed by hand, failed in the sandbox" in done.stdout
    assert not (machine.repo / ".worktreeinclude").exists()

    answers = ("in your checkout", "y"), ("ignored file .env", "y"), ("variable SHOP_API_TOKEN", "y")
    exit_code, printed = on_a_terminal(machine, *answers)
    assert (exit_code, "matches the run by hand" in printed) == (0, True)
    assert machine.json("config", "get", "pass_env") == ["SHOP_API_TOKEN"]


def test_it_names_a_service_that_only_the_run_by_hand_reaches(machine):
    need("bwrap")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        test = f'    def test_service(self): socket.create_connection(("127.0.0.1", {port})).close()\n'
        machine.commit({"test_it.py": GREEN + test})
        exit_code, _ = on_a_terminal(machine, ("in your checkout", "y"), (f"service localhost:{port}", "y"))
    assert exit_code == 0


@pytest.mark.parametrize("answer", ["y", "n"])
def test_only_the_users_yes_grants_what_the_repository_lists(machine, answer):
    machine.commit({".dispatch.toml": 'verify = "true"\n[needs]\npass_env = ["SHOP_API_TOKEN"]\n'})
    assert "pass_env: SHOP_API_TOKEN" in machine.dispatch("init", stdin="y\n").stdout
    assert machine.json("config", "get", "pass_env") == []
    on_a_terminal(machine, ("Grant all of that", answer), ("in your checkout", "n"))
    assert machine.json("config", "get", "pass_env") == (["SHOP_API_TOKEN"] if answer == "y" else [])
    assert machine.json("config", "get", "pass_env", cwd=machine.home) == []


def test_it_names_a_file_of_the_home_folder_that_the_sandbox_hides(machine):
    machine.write({"datasets/rows.csv": "1\n"}, machine.home)
    machine.commit({".dispatch.toml": 'verify = "cat ~/datasets/rows.csv"'})
    answers = ("in your checkout", "y"), (f"path {machine.home}/datasets/rows.csv", "y")
    assert on_a_terminal(machine, *answers)[0] == 0


def test_a_command_that_fails_by_hand_and_cannot_run_in_the_sandbox_differs(machine):
    machine.write({"private/check": "#!/bin/sh\nexit 1\n"}, machine.home)
    (machine.home / "private/check").chmod(0o755)
    done = machine.dispatch("init", "--by-hand", "--verify", "~/private/check")
    assert "The sandbox differs from your checkout" in done.stdout
