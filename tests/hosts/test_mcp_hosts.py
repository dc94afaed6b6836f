"""Real hosts call the server, set up with the documented line."""

import json
import re
import subprocess

from dispatch_scaffold.isolation import DUMMY_KEY
from dispatch_scaffold.model import Call, Say, Shell
from harness.machine import VENDOR_BIN, need


def test_claude_code_drives_codex_to_a_pass_in_one_call(machine, model, claude, record_property):
    machine.use_real("codex", model, url_suffix="/v1", model_name="gpt-5.5")
    model.script = [Shell("echo two > a.txt"), Say("Done.")]
    arguments = {"worker": "codex", "task": "make it two", "verify": ["grep two a.txt"]}
    claude.model.script = [Call("mcp__dispatch__run", arguments), Say("Told.")]
    claude.command("mcp", "add", "dispatch", "--", "dispatch", "mcp")

    conversation = claude.say("delegate", "--allowedTools", "mcp__dispatch__run")

    (record,) = machine.json("sessions")
    assert (record["outcome"], record["parent"]) == ("passed", conversation["session_id"])
    read = claude.model.turns[-1].text_from("tool")
    assert json.loads(read)["outcome"] == "passed"
    assert len(read.encode()) < 1500
    record_property("bytes", len(read.encode()))


def test_after_clear_claude_codes_workers_are_filed_under_the_new_conversation(machine, claude):
    claude.model.script = [Call("mcp__dispatch__ask", {"worker": "sh", "question": "true"}), Say("Told.")]
    claude.command("mcp", "add", "dispatch", "--", "sh", "-c", "dispatch mcp; exit")  # behind a wrapper
    flags = ["-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose"]
    argv = [claude.program, *flags, "--allowedTools=mcp__dispatch__ask"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}

    conversations = []
    with subprocess.Popen(argv, cwd=machine.repo, env=machine.env, text=True, **pipes) as host:
        for text in ("ask", "/clear", "ask"):
            print(
                json.dumps({"type": "user", "message": {"role": "user", "content": text}}), file=host.stdin, flush=True
            )
            result = next(event for event in map(json.loads, host.stdout) if event["type"] == "result")
            conversations.append(result["session_id"])

    before, _, after = conversations
    assert before != after
    assert [record["parent"] for record in machine.json("sessions")] == [after, before]


def run_then(tool, prefix):
    """A host model that delegates, and then calls `tool` with the id that it got."""

    def script(request):
        arguments = {"worker": "sh", "task": "echo two > a.txt", "verify": ["grep two a.txt"], "expect": "change"}
        found = re.findall(r'"id\\?":\\?"(\w+)', request.text_from("tool"))
        return [Call(f"{prefix}run", arguments), Call(f"{prefix}{tool}", {"id": "".join(found[:1])}), Say("Told.")]

    return script


def test_gemini_cli_gets_a_verdict_and_applies_it(machine, model):
    gemini = need("gemini", VENDOR_BIN)
    env = {
        "GOOGLE_GEMINI_BASE_URL": model.url,
        "GEMINI_API_KEY": DUMMY_KEY,
        "GEMINI_CLI_AUTH_OVERRIDE": "gemini-api-key",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_NO_RELAUNCH": "true",  # which halves its start-up
    }
    added = machine.execute([gemini, "mcp", "add", "--scope", "user", "dispatch", "dispatch", "mcp"], env=env)
    assert added.returncode == 0
    model.script = run_then("apply", prefix="mcp_dispatch_")

    done = machine.execute([gemini, "--approval-mode", "yolo", "-m", "gemini-2.5-pro"], stdin="go", env=env)

    assert (machine.repo / "a.txt").read_text() == "two\n", done.stdout + done.stderr
    assert "passed" in model.turns[-1].text_from("tool")
    assert "so give `expect`" in model.turns[0].text


def test_opencode_gets_a_verdict_and_discards_its_own_job(machine, model):
    opencode = need("opencode", VENDOR_BIN)
    provider = {"options": {"baseURL": f"{model.url}/v1"}, "models": {"scripted/model": {}}}
    env = {
        "OPENCODE_CONFIG_CONTENT": json.dumps({"provider": {"openrouter": provider}}),
        "OPENROUTER_API_KEY": DUMMY_KEY,
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
    }
    assert machine.execute([opencode, "mcp", "add", "dispatch", "--", "dispatch", "mcp"], env=env).returncode == 0
    model.script = run_then("discard", prefix="dispatch_")

    flags = ["--pure", "--title", "test", "--dir", machine.repo, "--model", "openrouter/scripted/model"]
    done = machine.execute([opencode, "run", *flags], stdin="go", env=env)

    records = machine.json("sessions", "--all")
    assert [(record["outcome"], record["discarded"]) for record in records] == [("passed", True)], done.stderr
    assert "so give `expect`" in model.turns[0].text


def test_codex_gets_a_verdict_and_is_recorded_as_the_parent(machine, model):
    codex = need("codex", VENDOR_BIN)
    variables = [f"--env={name}={machine.env[name]}" for name in ("DISPATCH_HOME", "PYTHONPATH")]
    assert machine.execute([codex, "mcp", "add", "dispatch", *variables, "--", "dispatch", "mcp"]).returncode == 0
    arguments = {"worker": "sh", "task": "echo two > a.txt", "verify": ["grep two a.txt"]}
    model.script = [Call("run", arguments), Say("Told.")]
    settings = {
        "analytics.enabled": "false",  # or it spends seconds at its exit, trying to send them
        "model_provider": "scripted",
        "model_providers.scripted": f'{{name="scripted",base_url="{model.url}/v1",env_key="KEY"}}',
        "mcp_servers.dispatch.default_tools_approval_mode": "approve",
        "mcp_servers.dispatch.required": "true",
        "mcp_servers.dispatch.startup_timeout_sec": "120",
    }
    flags = [f"--config={name}={value}" for name, value in settings.items()]

    done = machine.execute(
        [codex, "exec", "--json", "--disable=plugins", "-m", "scripted", *flags, "go"], env={"KEY": DUMMY_KEY}
    )

    assert '"outcome":"passed"' in model.turns[-1].text_from("tool"), (done.stdout + done.stderr, model.turns[0].tools)
    (record,) = machine.json("sessions")
    assert record["parent"] == json.loads(done.stdout.splitlines()[0])["thread_id"]
