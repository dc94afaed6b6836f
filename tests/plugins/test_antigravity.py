"""Against a stand-in that prints what agy is documented to print. The real CLI has never run here."""

import json
import shlex
from datetime import UTC, datetime

import pexpect
import pytest

from dispatch_core import account, api
from harness.machine import DISPATCH

TOKEN = ".gemini/antigravity-cli/antigravity-oauth-token"
INIT = {"event": "init", "conversation_id": "c-1", "init": {"model": "gemini-3.6-flash-high"}}
USAGE = {"input_tokens": 60, "cache_read_tokens": 40, "output_tokens": 20}


def prints(*events):
    return "".join(f"printf '%s\\n' {shlex.quote(json.dumps(event))}\n" for event in events)


def step(index, state, kind, **fields):
    return {"event": "step_update", "step_update": {"step_index": index, "state": state, "step_type": kind, **fields}}


def result(status="SUCCESS", **fields):
    return {"event": "result", "result": {"conversation_id": "c-1", "status": status, **fields}}


@pytest.fixture
def agy(inside, monkeypatch):
    path = inside.home / "agy"
    monkeypatch.setenv("DISPATCH_ANTIGRAVITY_EXECUTABLE", str(path))
    inside.env["DISPATCH_ANTIGRAVITY_EXECUTABLE"] = str(path)

    def install(script):
        path.write_text(f"#!/bin/sh\n{script}")
        path.chmod(0o755)

    return install


def test_a_run_and_its_resume(machine, enforcer, agy):
    settings = '{"model": "Gemini 3.6 Flash (High)", "permissions": {"allow": ["command(rm)"]}}'
    machine.write({TOKEN: "old", ".gemini/antigravity-cli/settings.json": settings}, machine.home)
    machine.configure('[mcp_servers.docs]\ncommand = "serve"\nenv = {DOCS_TOKEN = "for-the-server"}')
    machine.env["GEMINI_API_KEY"] = "stray-key-0123456789"
    shell = {"tool_name": "run_command", "tool_info": {"parameters": {"CommandLine": "make"}}}
    agy(
        'own=${1#--gemini_dir=}; echo "$*" > argv; cat > stdin; echo "$GEMINI_API_KEY|$DOCS_TOKEN" > env\n'
        "cp $own/antigravity-cli/settings.json $own/config/mcp_config.json .\n"
        "echo new > $own/draft; mv $own/draft $own/antigravity-cli/antigravity-oauth-token\n"
        + prints(
            INIT,
            *(step(1, state, "tool", **shell) for state in ("ACTIVE", "ACTIVE", "DONE", "DONE")),
            step(2, "DONE", "agent_response", text_delta="Nearly.", usage=USAGE),
            step(3, "ACTIVE", "agent_response", text_delta="All "),
            step(3, "DONE", "agent_response", text_delta="done.", usage=USAGE),
            result(response="Nearly.All done.", usage={"input_tokens": 9999}),
        )
    )

    first = machine.json("run", "ag", "/build it", "--effort", "high")
    record = machine.json("resume", first["id"], "/again")
    machine.dispatch("apply", record["id"])  # by hand, as the patch holds the server's token

    assert (record["backend"], record["outcome"], record["answer"]) == ("antigravity", "done", "All done.")
    assert (record["steps"], record["usage"]["input_tokens"], record["usage"]["billing"]) == (2, 400, "subscription")
    seen = {path.name: path.read_text() for path in machine.repo.iterdir() if path.is_file()}
    assert {"--conversation=c-1", "--effort=high", "--disable-slash-commands"} <= set(seen["argv"].split())
    assert json.loads(seen["stdin"])["message"]["content"].endswith("/again")
    assert seen["env"] == "|for-the-server\n"
    assert json.loads(seen["settings.json"]) == {"model": "Gemini 3.6 Flash (High)"}
    assert json.loads(seen["mcp_config.json"]) == {"mcpServers": {"docs": {"command": "serve", "args": []}}}
    assert (machine.home / TOKEN).read_text() == "old"


@pytest.mark.parametrize(
    ("script", "kind"),
    [
        (
            prints(INIT, result("ERROR", error="No capacity. Resets in 3h2m."))
            + """echo 'AGY_ERROR: {"short_error": "busy", "error_code": 429}' >&2; exit 3""",
            "limit",
        ),
        ("echo 'Error: You are not logged into Antigravity.' >&2; exit 1", "auth"),
        (prints(result("ERROR", error="unknown model x")) + "exit 1", "model"),
        (prints(INIT, result(response="Half")) + "echo '[agy] print timeout after 5m0s' >&2", "incomplete"),
        (prints(INIT), "incomplete"),
        (prints(INIT, result("CANCELED")), "crash"),
    ],
)
def test_failures(machine, agy, script, kind):
    agy(script)
    error = machine.json("run", "ag", "work")["error"]
    assert (error["kind"], bool(error["retry_at"])) == (kind, kind == "limit")


def test_a_takeover_continues_the_conversation_with_no_headless_flags(machine, agy):
    agy(f'test -t 0 && echo "$*" > argv && exit\n{prints(INIT, result())}')
    session = machine.json("run", "ag", "work")["id"]
    assert pexpect.run(f"{DISPATCH} attach {session}", withexitstatus=True, timeout=90)[1] == 0
    assert machine.dispatch("apply", session).returncode == 0
    assert (machine.repo / "argv").read_text().split()[3:] == ["--conversation=c-1"]


def test_a_key_given_to_dispatch_is_metered_and_leaves_the_login_out(agy, monkeypatch):
    agy("")
    monkeypatch.setenv("DISPATCH_ANTIGRAVITY_API_KEY", "chosen")

    launch = api.rehearse(api.Task("ag", "work"))

    assert (launch.billing, launch.env["GEMINI_API_KEY"]) == ("metered", "chosen")
    assert json.loads(launch.files["antigravity-cli/settings.json"]) == {"modelProvider": "gemini"}
    assert not any("token" in name for name in launch.links)


def test_read_only_needs_the_sandbox(machine, agy):
    agy("")
    done = machine.dispatch("run", "ag", "look", "--read-only", "--sandbox", "none")
    assert (done.returncode, "no read-only mode" in done.stderr) == (2, True)


def test_quota_models_and_login(agy):
    buckets = [{"window": "5h", "remaining_fraction": 0.6, "reset_time": "2031-01-02T03:00:00Z"}, {"window": "weekly"}]
    data = {"groups": [{"name": "Gemini Models", "buckets": buckets}], "models": [{"id": "flash", "label": "Flash"}]}
    agy(f'test "$1" = --version && echo 1.2.0 && exit\necho Fetching...\n{prints({"command": {"data": data}})}')

    windows = account.balances(["ag"])[0].windows

    assert [(window.label, window.used_percent, window.resets_at) for window in windows] == [
        ("Gemini Models, 5h", 40, datetime(2031, 1, 2, 3, tzinfo=UTC)),
        ("Gemini Models, weekly", None, None),
    ]
    assert account.models("ag") == ["flash"]
    assert account.logins(["ag"])[0].state == "yes"


def test_an_old_cli_is_not_asked_for_its_quota_as_that_would_spend_some(machine, agy):
    agy('echo "$*" >> ~/asked; echo 1.1.10')
    assert "too old" in account.balances(["ag"])[0].unknown
    assert (machine.home / "asked").read_text() == "--version\n"


@pytest.mark.parametrize(("said", "state"), [("Please sign in to view models.", "no"), ("panic", "unknown")])
def test_signed_out_differs_from_could_not_check(agy, said, state):
    agy(f"echo '{said}' >&2; exit 1")
    assert account.logins(["ag"])[0].state == state
