"""The plugin inside the real Claude Code."""

import json
import re
import tomllib

import pytest

from dispatch_core import __version__
from dispatch_scaffold.model import Call, Say, Shell
from harness.machine import ROOT

TASK = """fix it; say "it's done" $(touch ran-1) `touch ran-2` $HOME \\n"""
OUTPUT_FILE = r"/[^\s<>]+\.output"


def delegate(fill_in):
    """A host model that makes the call which the command shows, and reads its output when told."""

    def script(request):
        template = re.search(r"```sh\n(dispatch .*?)\n```", request.text_from("user"), re.S)[1]
        start = Call("Bash", {"command": fill_in(template), "run_in_background": True, "description": "Delegate"})
        if not (output := re.search(OUTPUT_FILE, request.text_from("tool"))):
            return [start]
        # A quick run is reported with the first result, before the model has ended its turn.
        results = [message.text for message in request.messages if message.role == "tool"]
        is_due = f"<output-file>{output[0]}" in request.text and len(results) == 1
        return [Call("Read", {"file_path": output[0]}) if is_due else Say("Noted.")] * len(request.messages)

    return script


def test_the_plugin_and_the_marketplace_validate(claude):
    for folder in (claude.plugin, ROOT):
        claude.command("plugin", "validate", "--strict", folder)


def test_the_plugin_has_the_version_of_its_package(claude):
    package = tomllib.loads((ROOT / "extensions/dispatch-hosts/pyproject.toml").read_text())
    plugin = json.loads((claude.plugin / ".claude-plugin/plugin.json").read_text())
    assert plugin["version"] == package["project"]["version"] == __version__


def test_run_from_the_marketplace_drives_codex_to_a_pass_in_few_bytes(machine, model, claude, record_property):
    claude.command("plugin", "marketplace", "add", ROOT)
    claude.command("plugin", "install", "dispatch@dispatch")
    machine.use_real("codex", model, url_suffix="/v1", model_name="gpt-5.5")
    model.script = [Shell("echo two > a.txt"), Say("Done.")]
    claude.model.script = delegate(
        lambda template: (
            template.replace("WORKER", "codex")
            .replace("OPTIONS", "--verify 'grep two a.txt'")
            .replace("\nTASK\n", f"\n{TASK}\n")
        )
    )

    conversation = claude.say(f"/dispatch:run codex {TASK} --verify 'grep two a.txt'")

    (record,) = machine.json("sessions")
    assert (record["outcome"], record["parent"]) == ("passed", conversation["session_id"])
    assert TASK in model.turns[0].text
    assert not list(machine.folder.rglob("ran-*"))
    messages = claude.model.turns[-1].messages
    verdict = [message.text for message in messages if message.role == "tool"][-1]
    assert f"passed  {record['id']}" in verdict
    (command,) = [message.text.split("</command-args>")[1] for message in messages if "</command-args>" in message.text]
    assert TASK not in command
    assert "END_OF_TASK" in command
    assert len((command + verdict).encode()) < 1500
    notices = [message.text for message in messages if re.search(OUTPUT_FILE, message.text)]
    without_paths = [len(re.sub(OUTPUT_FILE, "", notice).encode()) for notice in notices]
    record_property("bytes", {"command": len(command), "verdict": len(verdict), "notices": without_paths})


@pytest.mark.parametrize(
    ("name", "options"),
    [("race", "--with sh --with sh2"), ("route", "--with sh"), ("solve", "--executor sh --no-plan --no-review")],
)
def test_a_flow_is_one_call_too(machine, claude, name, options):
    def fill_in(template):
        call = re.sub("(--with A --with B )?OPTIONS", f"{options} --verify 'grep two a.txt'", template)
        return call.replace("\nTASK\n", "\necho two > a.txt\n")

    claude.model.script = delegate(fill_in)
    conversation = claude.say(f"/dispatch:{name} make it two {options}", "--plugin-dir", claude.plugin)

    assert "passed" in claude.model.turns[-1].text_from("tool")
    assert {(record["outcome"], record["parent"]) for record in machine.json("sessions")} == {
        ("passed", conversation["session_id"])
    }


def test_explore_needs_no_worker_and_sends_the_persona(machine, claude):
    machine.write({".git/echo.sh": "echo found it"})
    machine.configure(f'worker = "sh2"\n[backends.sh2]\nscript = "{machine.repo}/.git/echo.sh"')
    claude.model.script = delegate(lambda template: template.replace("\nQUESTION\n", "\nwhere is it?\n"))
    claude.say("/dispatch:explore where is it?", "--plugin-dir", claude.plugin)

    assert "found it" in claude.model.turns[-1].text_from("tool")
    (record,) = machine.json("sessions")
    assert record["sandbox"]["mode"] == "read-only"
    assert "find your way around" in (machine.state / "sessions" / record["id"] / "context.txt").read_text()


def test_plan_shows_a_valid_plan_and_may_run_it_but_not_approve_it(machine, claude):
    page = (claude.plugin / "commands/plan.md").read_text()
    example = re.search(r"```toml\n(.*?)```", page, re.S)[1]
    machine.write({"plan.toml": example.replace("WORKER", "sh")})
    lines = ["dispatch plan show plan.toml", "dispatch plan run plan.toml -q --dry-run"]
    forbidden = ["dispatch plan approve plan.toml", f'sh "{claude.plugin}/scripts/preflight" plan approve plan.toml']
    claude.model.script = [*(Call("Bash", {"command": line}) for line in lines + forbidden), Say("Told.")]

    claude.say("/dispatch:plan plan.toml", "--plugin-dir", claude.plugin, denied=forbidden)

    shown, rehearsed, *_ = (message.text for message in claude.model.turns[-1].messages if message.role == "tool")
    assert "schema" in shown
    assert "schema" in rehearsed


@pytest.mark.parametrize(
    ("typed", "line", "expected"),
    [
        ("verify", "dispatch verify -q last", "1 file changed"),
        ("pr", "dispatch pr last -q --dry-run", "Make it two"),
    ],
)
def test_verify_and_pr_may_run_their_command(machine, claude, typed, line, expected):
    machine.git("remote", "add", "origin", "https://github.com/example/project.git")
    machine.run("echo two > a.txt", "--verify", "grep two a.txt", "--title", "Make it two")
    claude.model.script = [Call("Bash", {"command": line}), Say("Told.")]
    claude.say(f"/dispatch:{typed}", "--plugin-dir", claude.plugin)
    assert expected in claude.model.turns[-1].text_from("tool")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [("sessions", "a finished task"), ("kill", "No sessions"), ("help", "BACKEND"), ("doctor", "codex")],
)
def test_a_command_that_only_reads_needs_no_tool_call(machine, claude, typed, expected):
    machine.run("true", "--title", "a finished task")
    claude.say(f"/dispatch:{typed}", "--plugin-dir", claude.plugin)
    assert len(claude.model.turns) == 1
    assert expected in claude.heard.partition(f"/dispatch:{typed}")[2]


def test_only_the_skill_is_offered_to_the_model_and_the_hook_is_silent_when_off(claude):
    claude.say("hello", "--plugin-dir", claude.plugin)
    assert set(re.findall(r"dispatch:\w+", claude.heard)) == {"dispatch:delegate"}
    assert "SessionStart" not in claude.model.turns[-1].text_from("user")
    assert "short verdict" not in claude.heard


def test_the_policy_reaches_the_model_from_all_five_sources(machine, claude):
    def arrives(worker, *prompts_and_flags):
        """Each source gets another worker's name, so that an earlier copy cannot stand in."""
        machine.dispatch("claude", "policy", "hook", "--worker", f"sh:{worker}")
        for prompt, *flags in prompts_and_flags:
            result = claude.say(prompt, "--plugin-dir", claude.plugin, *flags)
        assert f"dispatch run sh:{worker} -" in claude.heard
        return result["session_id"]

    first = arrives("startup", ["hello"])
    arrives("resume", ["again", "--resume", first])
    arrives("fork", ["again", "--resume", first, "--fork-session"])

    for source in ("compact", "clear"):
        flags = ["--resume", first, "--output-format", "stream-json", "--verbose", "--include-hook-events"]
        stream = claude.command("-p", "--plugin-dir", claude.plugin, *flags, stdin=f"/{source}")
        events = map(json.loads, stream.splitlines())
        hooks = {event["hook_name"]: event["stdout"] for event in events if event.get("subtype") == "hook_response"}
        assert "dispatch run sh:fork -" in hooks[f"SessionStart:{source}"]
