"""The bridge and its settings, on a stand-in agent."""

import json
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dispatch_acp.bridge.updates import Updates
from harness.machine import eventually

AGENT = Path(__file__).with_name("acp_agent.py")


def configure(machine, behaviour, more="", arguments=""):
    machine.configure(
        f'[workers.mine]\nbackend = "acp"\ncommand = "{sys.executable} {AGENT} {behaviour} {arguments}"\n{more}'
    )


def test_the_agent_gets_what_the_config_gives_it(machine):
    machine.write({".mine/token": "login", ".notes": "shared", ".other": "not shared"}, machine.home)
    machine.env |= {"MINE_KEY": "short", "EXTRA_TOKEN": "extra", "OTHER_API_KEY": "other", "XDG_DATA_HOME": "/data"}
    settings = """key_variable = "MINE_KEY"
        pass_env = "EXTRA_TOKEN"
        env = { DATA = "{state}/data", URL = "{base_url}", JSON = '{"model": "{model}"}' }
        logins = ["~/.mine/token"]
        share = ".notes"
        auth_method = "by-key"
        [mcp_servers]
        local = { command = "serve", args = ["-q"] }
        remote = { url = "http://127.0.0.1:9/" }"""
    configure(machine, "signed-out", settings, arguments="-m {model}")

    record = machine.json("run", "mine:big", "the task")
    seen = json.loads(record["answer"])
    env = seen["env"]
    assert (env["MINE_KEY"], env["EXTRA_TOKEN"], env["DATA"]) == ("short", "extra", f"{env['HOME']}/data")
    assert not {"OTHER_API_KEY", "URL", "XDG_DATA_HOME"} & env.keys()
    assert (seen["argv"], env["JSON"], record["model"]) == (["-m", "big"], '{"model": "big"}', "big")
    assert {".mine", ".notes", ".gitconfig"} <= set(seen["home"])
    assert ".other" not in seen["home"]
    assert seen["authenticate"] == {"methodId": "by-key"}
    assert seen["session/new"]["mcpServers"] == [{"name": "local", "command": "serve", "args": ["-q"], "env": []}]
    assert "without remote" in record["warnings"][0]
    assert seen["terminal"] == -32601


def test_the_probe_names_where_the_key_comes_from(machine):
    configure(machine, "echo", 'key_variable = "MINE_KEY"')
    machine.dispatch("auth", "set", "acp", stdin="shared-by-all-agents")
    assert machine.json("auth", "status", "mine")[0]["detail"].endswith("keys.toml")
    assert machine.json("auth", "status", "mine", env={"MINE_KEY": "own"})[0]["detail"] == "MINE_KEY"
    assert {"acp", "mine"} & {login["backend"] for login in machine.json("auth", "status")} == {"mine"}


def test_other_backends_cannot_read_its_login(machine, enforcer):
    machine.write({".mine/token": "the-login"}, machine.home)
    script = "cat ~/.mine/token; true"
    assert machine.run(script, "--allow-read", "~")["answer"] == "the-login"
    configure(machine, "echo", 'logins = ".mine/token"')
    assert machine.run(script, "--allow-read", "~")["answer"] is None


def test_an_agent_that_cannot_resume_is_told_the_task_again(machine):
    configure(machine, "echo")
    first = machine.json("run", "mine", "the task")
    seen = json.loads(machine.json("resume", first["id"], "the follow-up")["answer"])
    prompt = seen["session/prompt"]["prompt"][0]["text"]
    assert "session/new" in seen
    assert prompt.index("the task") < prompt.index("the follow-up")


@pytest.mark.parametrize(
    ("mode", "answers"),
    [("read-only", "allow_once reject_once reject_once"), ("workspace-write", "allow_once allow_once allow_once")],
)
def test_permissions_follow_the_sandbox_mode(machine, mode, answers):
    configure(machine, "permissions")
    assert machine.json("run", "mine", "x", "--sandbox", mode)["answer"] == answers


def test_kill_cancels_the_turn_through_the_protocol(machine):
    configure(machine, "cancel")
    record = machine.json("run", "mine", "x", "--background")
    eventually((Path(record["workspace"]) / "waiting").exists)
    machine.dispatch("kill", record["id"])
    assert machine.json("wait", record["id"])["outcome"] == "killed"
    assert "+session/cancel" in machine.dispatch("diff", record["id"]).stdout


@pytest.mark.parametrize(
    ("behaviour", "worker", "kind", "words"),
    [
        ("signed-out", "mine", "auth", "Sign in first."),
        ("die", "mine", "crash", "out of memory"),
        ("refusal", "mine", "incomplete", "refused the task"),
        ("future", "mine", "crash", "ACP version 99"),
        ("echo", "mine:big", "model", "no choice of model"),
        ("models", "mine:larg", "model", "Did you mean 'large'?"),
    ],
)
def test_failures(machine, behaviour, worker, kind, words):
    configure(machine, behaviour)
    error = machine.json("run", worker, "x")["error"]
    assert error["kind"] == kind
    assert words in error["message"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("", "[workers.NAME]"),
        ('command = "no-such-agent acp"', "'no-such-agent' was not found"),
        ('command = "sh \'x"', "No closing quotation"),
        ("command = 3", "`command`"),
        ('command = ["sh", "{model}"]', "no model is set"),
        ('command = "sh"\nbase_url = "http://127.0.0.1:9"', "nothing passes it"),
        ('command = "sh"\nlogins = "../elsewhere"', "inside your home"),
        ('command = "sh"\nshare = ".mine"\nlogins = ".mine/token"', "only one can be linked"),
    ],
)
def test_bad_settings_start_nothing(machine, settings, words):
    machine.configure(f'[workers.mine]\nbackend = "acp"\n{settings}')
    done = machine.dispatch("run", "mine", "x")
    assert done.returncode == 2
    assert words in done.stderr


@given(st.lists(st.sampled_from([None, "pending", "in_progress", "completed", "failed"])))
def test_a_call_starts_once_and_ends_once_whatever_its_updates(statuses):
    events = []
    updates = Updates(events.append)
    updates.take({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "bash", "status": "pending"})
    for status in [*statuses, "completed"]:
        updates.take({"sessionUpdate": "tool_call_update", "toolCallId": "1", "status": status})
    assert [type(event).__name__ for event in events] == ["ToolStarted", "ToolFinished"]
