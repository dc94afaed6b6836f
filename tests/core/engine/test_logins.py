"""A worker borrows the user's login and never writes it, and a session keeps its account."""

import json
import sys
from pathlib import Path

import pytest

from harness.machine import event, eventually

LOGIN = '{"access_token": "the-access-token", "refresh_token": "the-refresh-token"}'
KEY = {"DISPATCH_SH_API_KEY": "the-first-key"}
OTHER_KEY = {"STANDIN_API_KEY": "the-other-key"}


def test_a_worker_gets_a_copy_that_it_cannot_refresh_and_that_never_goes_back(machine, enforcer):
    machine.write({".sh-login": LOGIN}, machine.home)

    record = machine.run('cat "$STATE/login" ~/.sh-login; echo | tee ~/.sh-login > "$STATE/login"; true')

    assert json.loads(record["answer"]) == {"access_token": "[redacted]", "refresh_token": "withheld-by-dispatch"}
    assert (machine.home / ".sh-login").read_text() == LOGIN
    assert not list(machine.state.glob("work/*/state/login"))


def test_a_login_that_is_refreshed_during_a_run_stays_hidden_and_its_neighbours_readable(machine, enforcer):
    folder = machine.home / ".some-cli"
    machine.write({"auth.json": "old", "rules/own.md": "heron"}, folder)
    (folder / "link").symlink_to("rules/own.md")
    script = "touch started; until test -e go; do sleep 0.05; done; cd ~/.some-cli; touch x; cat auth.json link; ls x"
    record = machine.run(f"{script}; true", "--background", "--allow-read", folder)
    eventually(Path(record["workspace"], "started").exists)

    machine.write({"draft": "pelican"}, folder)
    (folder / "draft").replace(folder / "auth.json")
    Path(record["workspace"], "go").touch()

    assert machine.json("wait", record["id"])["answer"] == "heron"


def test_the_copy_is_removed_after_the_supervisor_dies(machine):
    machine.write({".sh-login": LOGIN}, machine.home)
    record = machine.run("touch started; sleep 600", "--background")
    eventually(Path(record["workspace"], "started").exists)
    assert list(machine.state.glob("work/*/state/login"))

    machine.execute(["kill", "-9", machine.json("show", record["id"])["pid"]])

    assert machine.json("wait", record["id"])["outcome"] == "lost"
    assert not list(machine.state.glob("work/*/state/login"))


@pytest.mark.parametrize(("refresh", "refreshes"), [("date +%N > ~/.token", 1), ("true", 1), ("", 0)])
def test_a_refused_worker_is_resumed_once_and_only_with_another_token(machine, refresh, refreshes):
    agent = Path(__file__).parents[2] / "plugins/acp_agent.py"
    command = f"echo >> ~/refreshes; {refresh}" if refresh else ""
    machine.write({".token": "old", "refreshes": ""}, machine.home)
    machine.configure(
        f'[workers.mine]\nbackend = "acp"\ncommand = "{sys.executable} {agent} signed-out"\n'
        f'logins = ".token"\nrefresh_command = "{command}"'
    )

    record = machine.json("run", "mine", "go")

    transcript = (machine.state / "sessions" / record["id"] / "transcript.jsonl").read_text()
    assert (record["error"]["kind"], record["turns"]) == ("auth", 1)
    assert (machine.home / "refreshes").read_text() == "\n" * refreshes
    assert transcript.count("Sign in first.") == (2 if "date" in refresh else 1)


def test_a_resume_under_another_account_must_be_asked_for(machine):
    session = machine.run("touch x", env=KEY)["id"]

    refused = machine.dispatch("resume", session, "true", env=OTHER_KEY)
    assert refused.returncode == 2
    assert "ran with DISPATCH_SH_API_KEY, and would now go out with STANDIN_API_KEY" in refused.stderr
    assert machine.json("resume", session, "true", env=KEY)["warnings"] == []

    switched = machine.json("resume", session, "true", "--switch-account", env=OTHER_KEY)
    assert "now goes out with STANDIN_API_KEY" in switched["warnings"][0]
    assert machine.json("resume", session, "true", env=OTHER_KEY)["warnings"] == []


def test_after_a_refusal_another_account_is_taken_and_announced(machine):
    session = machine.run(event("failure", kind="auth", message="No."), env=KEY)["id"]
    record = machine.json("resume", session, "touch x", env=OTHER_KEY)
    assert (record["outcome"], "no longer with DISPATCH_SH_API_KEY" in record["warnings"][0]) == ("done", True)
