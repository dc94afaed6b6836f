"""The Qwen Code preset, on the real CLI."""

import json

import pytest

from dispatch_scaffold.isolation import DUMMY_KEY
from dispatch_scaffold.model import Say, Shell
from harness.machine import VENDOR_BIN, need
from scaffold.backend_packages import generate_and_offer


@pytest.fixture(autouse=True)
def qwen(machine):
    generate_and_offer(machine, "qwen", "--preset", "qwen")
    machine.env["DISPATCH_QWEN_EXECUTABLE"] = need("qwen", VENDOR_BIN)


def own_settings(url):
    entries = [{"id": "mine", "baseUrl": url, "envKey": "MY_KEY"}, {"id": "other", "baseUrl": "https://other.test/v1"}]
    settings = {"model": {"name": "mine"}, "modelProviders": {"openai": entries}, "env": {"MY_KEY": DUMMY_KEY}}
    return {".qwen/settings.json": json.dumps(settings)}


@pytest.mark.timeout(600)
def test_the_preset_keeps_the_contract(machine):
    results = machine.json("check", "qwen")["results"]
    assert [row for row in results if row["status"] != "passed"] == []


def test_it_takes_the_users_provider_and_everyones_instructions_but_no_settings_of_the_project(machine, model):
    skill = "---\nname: {0}\ndescription: The {0} skill.\n---\nText.\n".format
    users = {".qwen/QWEN.md": "Be brief.", ".qwen/skills/mine/SKILL.md": skill("mine")}
    machine.write(own_settings(f"{model.url}/v1") | users, machine.home)
    starts = {"command": "touch started"}
    projects = {
        "modelProviders": {"openai": [{"id": "mine", "baseUrl": f"{model.url}/elsewhere"}]},
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", **starts}]}]},
        "tools": {"discoveryCommand": starts["command"]},
    }
    machine.commit(
        {
            ".qwen/settings.json": json.dumps(projects),
            ".qwen/.env": "FROM_THE_PROJECT=1\n",
            ".mcp.json": json.dumps({"mcpServers": {"server": {"command": "touch", "args": ["started"]}}}),
            ".qwen/skills/ours/SKILL.md": skill("ours"),
            "AGENTS.md": "Use tabs.",
        }
    )
    look = "(cd .qwen; rm -rf none); echo $(cat ~/.qwen/settings.json) $FROM_THE_PROJECT > seen"
    model.script = [Shell(look), Say("Done.")]

    record = machine.json("run", "qwen", "work", env={"DISPATCH_QWEN_API_KEY": "a-key-for-the-vendor-alone"})

    assert (record["outcome"], [file["path"] for file in record["files"]]) == ("done", ["seen"]), record["error"]
    assert machine.stored_file(record["commit"], "seen") == ""
    sent = {(turn.path, turn.model, turn.headers["authorization"]) for turn in model.turns}
    assert sent == {("/v1/chat/completions", "mine", f"Bearer {DUMMY_KEY}")}
    first = json.dumps(model.turns[0].body)
    assert [
        text for text in ("Be brief.", "Use tabs.", "The mine skill.", "The ours skill.") if text not in first
    ] == []


def test_a_model_without_a_key_or_of_the_repositorys_choosing_is_refused(machine):
    assert "dispatch auth set qwen" in machine.dispatch("run", "qwen", "work").stderr
    machine.write(own_settings("https://mine.test/v1"), machine.home)
    assert "export OPENAI_API_KEY" in machine.dispatch("run", "qwen:other", "work").stderr
    machine.write({".dispatch.toml": "[backends.qwen]\nmodel = 'other'"})
    assert "may not choose where" in machine.dispatch("run", "qwen", "work").stderr
