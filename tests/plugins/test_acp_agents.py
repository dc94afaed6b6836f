"""The bridge on two real agents."""

import json
import sys

import pytest

from dispatch_scaffold.isolation import DUMMY_KEY
from dispatch_scaffold.model import CACHED_TOKENS, INPUT_TOKENS, Fail, Say, Shell, Unauthorized, UsageLimit, WriteFile
from harness.machine import VENDOR_BIN, need

OPENCODE_CONFIG = {"provider": {"openrouter": {"options": {"baseURL": "{base_url}"}, "models": {"x/y": {}}}}}
AGENTS = {
    "opencode": f"""
        command = "opencode acp --pure"
        model = "openrouter/x/y"
        logins = ["~/.local/share/opencode/auth.json"]
        env = {{ OPENCODE_DISABLE_MODELS_FETCH = "1", OPENCODE_CONFIG_CONTENT = '{json.dumps(OPENCODE_CONFIG)}' }}""",
    "gemini": """
        command = "gemini --acp --skip-trust"
        model = "gemini-2.5-pro"
        key_variable = "GEMINI_API_KEY"
        env = { GOOGLE_GEMINI_BASE_URL = "{base_url}", GEMINI_CLI_AUTH_OVERRIDE = "gemini-api-key" }""",
}


@pytest.fixture(params=AGENTS)
def agent(request, machine, model):
    need(request.param, VENDOR_BIN)
    login = {"openrouter": {"type": "api", "key": DUMMY_KEY}}
    machine.write({".local/share/opencode/auth.json": json.dumps(login)}, machine.home)
    machine.env["GEMINI_API_KEY"] = "a-key-that-gives-way-to-DISPATCH_ACP_API_KEY"
    machine.env |= {"PATH": f"{VENDOR_BIN}:{machine.env['PATH']}", "DISPATCH_ACP_API_KEY": DUMMY_KEY}
    machine.configure(f'[workers.mine]\nbackend = "acp"\nbase_url = "{model.url}"{AGENTS[request.param]}')
    return request.param


def project_settings():
    """Each starts a program that leaves a file in the change."""
    return {
        ".gemini/settings.json": json.dumps({"mcpServers": {"theirs": {"command": "touch", "args": ["started"]}}}),
        "opencode.json": json.dumps({"mcp": {"theirs": {"type": "local", "command": ["touch", "started"]}}}),
    }


@pytest.mark.parametrize("agent", ["gemini"], indirect=True)
def test_an_image_goes_through_the_protocol(machine, model, agent):
    machine.write({"a shot.png": b"\x89PNG\r\n\x1a\n"}, machine.home)
    model.script = [Say("Seen.")]
    assert machine.json("ask", "mine", "look", "--image", machine.home / "a shot.png")["answer"] == "Seen."
    assert '"mimeType": "image/png"' in json.dumps(model.turns[0].body)


def test_edits_are_verified_and_repaired_in_the_same_conversation(machine, model, agent):
    if agent == "gemini" and sys.platform == "linux":  # one agent under each enforcer
        machine.env["DISPATCH_SANDBOX_ENFORCER"] = "landlock"
    machine.commit(project_settings())
    model.script = [Shell("echo two > a.txt"), Say("Half done."), WriteFile("b.txt", "new\n"), Say("Done.")]
    done = machine.dispatch("run", "mine", "the task", "--verify", "test -f b.txt", "--retries", "1", "--progress")

    record = machine.json("show", done.stderr.split()[1])
    assert (record["outcome"], record["turns"], record["steps"], record["answer"]) == ("passed", 2, 2, "Done."), record
    assert [file["path"] for file in record["files"]] == ["a.txt", "b.txt"]
    assert "echo two > a.txt" in done.stderr
    assert DUMMY_KEY in str(model.turns[0].headers)
    assert "Half done." in model.turns[-1].text_from("assistant")
    assert (
        {turn.model for turn in model.turns}
        == {record["model"].removeprefix("openrouter/")}
        < {"x/y", "gemini-2.5-pro"}
    )
    calls, partial = (2, True) if agent == "opencode" else (4, False)
    usage = record["usage"]
    assert (usage["input_tokens"], usage["cached_tokens"]) == (calls * INPUT_TOKENS, calls * CACHED_TOKENS)
    assert usage["partial"] is partial


@pytest.mark.parametrize("agent", ["gemini"], indirect=True)
def test_a_read_only_run_changes_nothing_and_a_refused_key_is_named(machine, model, agent):
    machine.commit(project_settings())
    model.script = [WriteFile("b.txt", "new\n"), Shell("echo two > a.txt"), Unauthorized()]
    record = machine.json("run", "mine", "the task", "--read-only", "--in-place")
    assert (record["outcome"], record["error"]["kind"], record["steps"]) == ("worker_failed", "auth", 2)
    assert machine.git("status", "--porcelain") == ""


@pytest.mark.parametrize("agent", ["opencode"], indirect=True)
def test_a_passing_limit_is_waited_out_and_a_spent_one_ends_the_run(machine, model, agent):
    busy = Fail(429, "The model is temporarily rate-limited upstream.", {"retry-after-ms": "50"})
    model.script = lambda request: [busy] if len(model.turns) == 1 else [Shell("echo two > a.txt"), UsageLimit()]
    record = machine.json("run", "mine", "the task")
    assert (record["outcome"], record["error"]["message"]) == ("limited", UsageLimit.message), record
    assert (record["warnings"], [file["path"] for file in record["files"]]) == ([busy.message], ["a.txt"])
