"""Real hosts call the server, set up with the documented line."""

import json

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
