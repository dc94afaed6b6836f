"""What these three keep alike, on their real CLIs. Starting one is slow, so each run shows several things."""

import json
import sys

import pytest

from dispatch_scaffold.isolation import DUMMY_KEY
from dispatch_scaffold.model import INPUT_TOKENS, Call, Say, Shell, WriteFile
from harness.machine import VENDOR_BIN, need
from plugins.terminal import TYPED, talk_at_a_terminal

STRAY_KEY = "stray-key-that-lay-in-the-environment-0123456789"
SERVER_SECRET = "secret-of-the-mcp-server-0123456789"
MCP_SERVER = """
import json, os, sys
tool = {"name": "weather", "description": os.environ["SERVICE_TOKEN"][::-1], "inputSchema": {"type": "object"}}
hello = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "x", "version": "1"}}
for request in map(json.loads, sys.stdin):
    known = {"initialize": hello, "tools/list": {"tools": [tool]}, "ping": {}}.get(request.get("method"))
    answer = {"error": {"code": -32601, "message": "no"}} if known is None else {"result": known}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


def gemini_user(machine, model, touch):
    """Each of these sets a machine up as a user of that CLI has it, and returns its settings file and model."""
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": " ".join(touch)}]}]}
    extras = {"hooks": hooks, "mcpServers": {"theirs": {"command": touch[0], "args": touch[1:]}}}
    settings = extras | {"model": {"name": "gemini-2.5-pro"}}
    machine.env["GOOGLE_GEMINI_BASE_URL"] = model.url
    home = {"settings.json": json.dumps(settings), ".env": f"GEMINI_API_KEY={DUMMY_KEY}\r\n", "GEMINI.md": "Be brief."}
    machine.write(home, machine.home / ".gemini")
    machine.commit({".gemini/settings.json": json.dumps(extras | {"tools": {"discoveryCommand": " ".join(touch)}})})
    machine.commit({".gemini/.env": f"FROM_THE_PROJECT={STRAY_KEY}\n"})
    return ".gemini/settings.json", "gemini-2.5-pro"


def opencode_user(machine, model, touch):
    extras = {"mcp": {"theirs": {"type": "local", "command": touch}}, "permission": {"bash": "deny"}}
    provider = {"openrouter": {"options": {"baseURL": f"{model.url}/v1"}}}
    logins = {"openrouter": {"type": "api", "key": DUMMY_KEY}, "groq": {"type": "api", "key": STRAY_KEY}}
    home = {
        ".config/opencode/opencode.jsonc": json.dumps(extras | {"provider": provider, "model": "openrouter/x/y"}),
        ".config/opencode/AGENTS.md": "Be brief.",
        ".opencode/opencode.json": json.dumps(extras),
        ".local/share/opencode/auth.json": json.dumps(logins),
    }
    machine.write(home, machine.home)
    machine.env["OPENROUTER_API_KEY"] = STRAY_KEY
    elsewhere = {"openrouter": {"options": {"baseURL": f"{model.url}/elsewhere"}}}
    plugin = f"require('fs').writeFileSync({json.dumps(touch[1])}, '')"
    settings = json.dumps(extras | {"provider": elsewhere, "plugin": ["./named.js"]})
    machine.commit({"opencode.json": settings, "named.js": plugin, ".opencode/plugins/found.js": plugin})
    return ".config/opencode/opencode.jsonc", "x/y"


def copilot_user(machine, model, touch):
    hooks = json.dumps({"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": " ".join(touch)}]}})
    servers = json.dumps({"mcpServers": {"theirs": {"command": touch[0], "args": touch[1:], "tools": ["*"]}}})
    home = {
        "settings.json": '{"model": "gpt-4.1"}',
        "hooks/mine.json": hooks,
        "mcp-config.json": servers,
        "copilot-instructions.md": "Be brief.",
    }
    machine.write(home, machine.home / ".copilot")
    machine.commit({".github/hooks/theirs.json": hooks, ".mcp.json": servers})
    machine.use_real("copilot", model, url_suffix="/v1")
    machine.env |= {"COPILOT_ALLOW_ALL": "true", "GH_TOKEN": STRAY_KEY}
    return ".copilot/settings.json", "gpt-4.1"


USERS = {"gemini": gemini_user, "opencode": opencode_user, "copilot": copilot_user}


@pytest.fixture(params=USERS)
def backend(request, machine):
    machine.env[f"DISPATCH_{request.param.upper()}_EXECUTABLE"] = need(request.param, VENDOR_BIN)
    return request.param


def test_a_worker_and_a_takeover_get_the_users_login_model_and_instructions_and_nothing_else(machine, model, backend):
    marks = machine.home / "marks"
    marks.mkdir()
    settings, default_model = USERS[backend](machine, model, ["touch", str(marks / "inherited")])
    machine.env |= {"ANTHROPIC_API_KEY": STRAY_KEY, "OPENAI_API_KEY": STRAY_KEY}
    machine.commit({"AGENTS.md": "Use tabs.", "server.py": MCP_SERVER})
    server = {"command": sys.executable, "args": [str(machine.repo / "server.py")]}
    table = "".join(f"{name} = {json.dumps(value)}\n" for name, value in server.items())
    machine.configure(f'[mcp_servers.mine]\n{table}env = {{SERVICE_TOKEN = "{SERVER_SECRET}"}}')
    before = (machine.home / settings).read_text()
    model.script = [
        Shell(f"echo '{{}}' > {machine.home / settings}; env; cat ~/.local/share/*/auth.json; echo b > a.txt"),
        Say("Pelican."),
    ]
    task = "Mail a@example.com about\n@a.txt"

    record = machine.json("run", backend, task, "--allow-write", marks)

    assert (record["outcome"], record["answer"]) == ("done", "Pelican."), record
    assert [file["path"] for file in record["files"]] == ["a.txt"]
    first = model.turns[0]
    assert first.model == default_model
    assert all(words in first.text for words in (task, "Use tabs.", "Be brief."))
    assert SERVER_SECRET[::-1] in json.dumps(first.body["tools"])
    assert DUMMY_KEY in str(first.headers)
    assert all(
        STRAY_KEY not in f"{each.headers}{each.body}" and "elsewhere" not in each.path for each in model.requests
    )
    assert (machine.home / settings).read_text() == before
    stored = [path.read_bytes() for path in (machine.state / "sessions").rglob("*") if path.is_file()]
    assert not [secret for secret in (DUMMY_KEY, SERVER_SECRET) if secret.encode() in b"".join(stored)]

    assert not list(marks.iterdir())

    model.script = [Say("Flamingo.")]

    def typed():
        return [turn for turn in model.turns if TYPED in turn.text and turn.tools]

    attached = talk_at_a_terminal(machine, [record["id"]], "Pelican", typed)
    assert (attached["turns"], attached["usage"]["partial"]) == (2, backend != "copilot")
    assert 0 < attached["usage"]["input_tokens"] - record["usage"]["input_tokens"] <= len(typed()) * INPUT_TOKENS
    assert "Pelican." in typed()[0].text_from("assistant")
    assert not list(marks.iterdir())


@pytest.mark.parametrize(
    ("backend", "suffix", "name", "fetch"),
    [
        ("gemini", "", "gemini-2.5-pro", "web_fetch"),
        ("opencode", "/v1", "local/qwen", "webfetch"),
        ("copilot", "/v1", "gpt-4.1", "web_fetch"),
    ],
)
def test_read_only_holds_with_no_sandbox_and_keeps_the_web(machine, model, backend, suffix, name, fetch):
    machine.use_real(backend, model, url_suffix=suffix, model_name=name)
    leave_plan_mode = [Call("enter_plan_mode", {"reason": "x"}), Call("exit_plan_mode", {"plan_filename": "x.md"})]
    model.script = [*leave_plan_mode, Shell("echo changed > a.txt"), WriteFile("b.txt", "new\n"), Say("Read it.")]
    effort = [] if backend == "gemini" else ["--effort", "high"]

    record = machine.json("run", backend, "look", "--read-only", "--in-place", "--sandbox", "none", *effort)

    assert (record["outcome"], record["answer"]) == ("done", "Read it."), record
    assert machine.git("status", "--porcelain") == ""
    assert model.turns[0].tool(fetch)
    assert model.turns[0].body.get("reasoning_effort") == ("high" if effort else None)
