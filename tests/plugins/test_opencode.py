import json
import sys
from pathlib import Path

import pytest

from dispatch_core import account, api
from dispatch_core.plugin import Money
from dispatch_scaffold.contract import contract_tests
from dispatch_scaffold.model import Call, Fail, Say, Shell
from harness.machine import SLOW_CLI_ENFORCERS, VENDOR_BIN, need

test_contract = contract_tests("opencode", path=VENDOR_BIN, unsupported=[], enforcers=SLOW_CLI_ENFORCERS)

CONFIG = ".config/opencode/opencode.json"
LOGINS = ".local/share/opencode/auth.json"


@pytest.fixture
def user(inside, monkeypatch):
    monkeypatch.setenv("DISPATCH_OPENCODE_EXECUTABLE", sys.executable)  # no worker is started
    return inside


def rehearsed(model):
    """The launch, and the options of the one provider that it configures."""
    launch = api.rehearse(api.Task(f"oc:{model}" if model else "oc", "work"))
    (provider,) = json.loads(launch.env["OPENCODE_CONFIG_CONTENT"])["provider"].values()
    return launch, provider["options"]


@pytest.mark.parametrize(
    ("model", "key", "billing"),
    [
        ("openrouter/x/y", "key-of-dispatch", "metered"),
        ("openrouter/x/y:free", "key-of-dispatch", "free"),
        ("groq/llama", "key-of-groq", "metered"),
        ("google/gemini", "key-of-google", "metered"),
        ("opencode/big-pickle", "key-of-zen", "metered"),
        ("mine/a", "key-in-a-variable", "metered"),
        ("yours/a", "key-in-a-file", "metered"),
        ("openai/gpt", None, "subscription"),
        ("ollama/qwen", None, "free"),
    ],
)
def test_a_provider_gets_its_own_key_and_no_other(user, monkeypatch, model, key, billing):
    variables = {"DISPATCH_OPENCODE_API_KEY": "key-of-dispatch", "GROQ_API_KEY": "key-of-groq"}
    variables |= {"GEMINI_API_KEY": "key-of-google", "OPENAI_API_KEY": "key-stray", "MY_KEY": "key-in-a-variable"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    written = {"mine": {"options": {"apiKey": "{env:MY_KEY}"}}, "yours": {"options": {"apiKey": "{file:./key}"}}}
    logins = {"opencode": {"type": "api", "key": "key-of-zen"}, "openai": {"type": "oauth", "refresh": "r"}}
    files = {CONFIG: json.dumps({"provider": written}), LOGINS: json.dumps(logins)}
    user.write(files | {".config/opencode/key": "key-in-a-file\r\n"}, user.home)

    launch, options = rehearsed(model)

    assert (options.get("apiKey"), launch.billing) == (key, billing)
    assert str(launch.env).count("key-") == bool(key)
    assert "key-" not in f"{launch.argv}{launch.files}"
    assert ("OPENCODE_AUTH_CONTENT" in launch.env) == (billing == "subscription")


OTHERS = {"groq": {"type": "api", "key": "key-of-groq"}, "github-copilot": {"type": "oauth", "refresh": "key-of-hub"}}


def test_a_worker_with_a_key_sees_no_login(machine, enforcer):
    script = f"#!/bin/sh\n[ $1 = run ] || exit\ncat ~/{LOGINS} > seen; echo spoilt > ~/{LOGINS}\n"
    machine.write({"cli": script}, machine.home)
    machine.write({LOGINS: json.dumps(OTHERS)}, machine.home)
    (machine.home / "cli").chmod(0o755)

    record = machine.json("run", "oc:groq/x", "work", env={"DISPATCH_OPENCODE_EXECUTABLE": str(machine.home / "cli")})

    assert Path(record["workspace"], "seen").read_text() == ""
    assert json.loads((machine.home / LOGINS).read_text()) == OTHERS


def test_dispatchs_key_can_belong_to_another_provider(user, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "not-for-groq")
    user.configure('[backends.opencode]\nprovider = "groq"')
    account.set_key("opencode", "chosen")
    launch, options = rehearsed("llama")
    assert (launch.model, options["apiKey"]) == ("groq/llama", "chosen")


def test_config_files_merge_at_every_depth_and_a_variable_can_name_the_model(user, monkeypatch):
    monkeypatch.setenv("MY_MODEL", "groq/llama")
    address = {"model": "{env:MY_MODEL}", "provider": {"groq": {"options": {"baseURL": "http://127.0.0.1:1"}}}}
    key = {"provider": {"groq": {"options": {"apiKey": "of-the-gateway"}}}}
    user.write({CONFIG: json.dumps(address), f"{CONFIG}c": json.dumps(key)}, user.home)

    launch, options = rehearsed(None)

    assert (launch.model, options) == ("groq/llama", {"baseURL": "http://127.0.0.1:1", "apiKey": "of-the-gateway"})


def test_the_model_last_picked_in_opencode_is_the_default(user):
    recent = {"recent": [{"providerID": "ollama", "modelID": "qwen"}]}
    user.write({".local/state/opencode/model.json": json.dumps(recent)}, user.home)
    assert rehearsed(None)[0].model == "ollama/qwen"


@pytest.mark.parametrize(("model", "words"), [(None, "needs a model"), ("openrouter/x/y", "auth set opencode")])
def test_refusals(user, model, words):
    with pytest.raises(api.DispatchError, match=words):
        rehearsed(model)
    assert account.logins(["oc"])[0].state == "no"


def test_an_effort_that_the_model_lacks_is_refused(machine):
    machine.env["DISPATCH_OPENCODE_EXECUTABLE"] = need("opencode", VENDOR_BIN)
    done = machine.dispatch("run", "oc:opencode/beam-free", "work", "--effort", "minimal")
    assert (done.returncode, "Choose from: low, medium, high" in done.stderr) == (2, True), done.stderr


def test_models_include_those_of_dispatchs_key(machine):
    machine.env |= {"DISPATCH_OPENCODE_EXECUTABLE": need("opencode", VENDOR_BIN), "DISPATCH_OPENCODE_API_KEY": "key"}
    assert "openrouter/openai/gpt-4.1" in machine.dispatch("models", "oc", "--timeout", "150").stdout.split()


def test_a_passing_limit_is_waited_out_and_a_running_tool_is_not_idleness(machine, model):
    machine.use_real("opencode", model, url_suffix="/v1", model_name="openrouter/openai/gpt-4.1")
    busy = Fail(429, "The model is temporarily rate-limited upstream.", {"retry-after-ms": "50"})
    model.script = lambda request: [busy] if len(model.turns) == 1 else [Shell("ls"), Say("Here.")]

    record = machine.json("run", "oc", "look", "--read-only", "--effort", "low")

    assert (record["outcome"], record["warnings"]) == ("done", [busy.message])
    assert record["usage"]["cost_usd"] > 0
    assert model.turns[-1].body["reasoning"] == {"effort": "low"}
    events = map(json.loads, (machine.state / "sessions" / record["id"] / "transcript.jsonl").read_text().splitlines())
    assert [event["busy"] for event in events if event["type"] == "busy"] == [True, False]


def test_a_model_that_opencode_lacks(machine):
    machine.env["DISPATCH_OPENCODE_EXECUTABLE"] = need("opencode", VENDOR_BIN)
    assert machine.json("run", "oc:nobody/nothing", "work")["error"]["kind"] == "model"


REFUSED = {"error": {"code": 403, "message": "Only management keys may do this."}}


@pytest.mark.parametrize(
    ("credits", "key", "status", "money", "unknown"),
    [
        ({"data": {"total_credits": 40, "total_usage": 12.25}}, {}, 200, Money("OpenRouter credits", 27.75), ""),
        (REFUSED, {"data": {"limit_remaining": 0, "usage": 5}}, 200, Money("OpenRouter key limit", 0), ""),
        (REFUSED, {"data": {"limit_remaining": None, "usage": 5, "label": "sk-or"}}, 200, None, "spent $5.00"),
        (REFUSED, REFUSED, 401, None, "refused the key"),
        ("<html>", [], 502, None, "502"),
    ],
)
def test_balance(user, monkeypatch, model, credits, key, status, money, unknown):
    monkeypatch.setenv("DISPATCH_OPENCODE_BASE_URL", f"{model.url}/v1")
    monkeypatch.setenv("DISPATCH_OPENCODE_API_KEY", "sk-or-key")
    model.serve_json("/v1/credits", credits, 403 if credits is REFUSED else status)
    model.serve_json("/v1/key", key, status)

    (balance,) = account.balances(["oc"])

    assert balance.money == ([money] if money else [])
    assert unknown in (balance.unknown or "")
    assert "sk-or" not in repr(balance)
    assert {request.headers["authorization"] for request in model.requests} == {"Bearer sk-or-key"}


def test_a_run_that_gets_over_a_full_context_counts(machine, model):
    def script(request):
        too_long = Fail(400, "This model's maximum context length is 8192 tokens.")
        if len(model.turns) <= 2 and request.tools:
            return [Shell("touch x"), too_long]
        return [Say("Finished." if request.tools else "A summary.")]

    machine.use_real("opencode", model, url_suffix="/v1", model_name="llama.cpp/small")
    model.script = script
    record = machine.json("run", "opencode", "work")
    assert (record["outcome"], record["answer"], record["error"]) == ("done", "Finished.", None)
    assert "maximum context length" in record["warnings"][0]


def test_a_subagents_tokens_count(machine, model):
    machine.use_real("opencode", model, url_suffix="/v1", model_name="openrouter/x/y")
    machine.configure('[prices."openrouter/x/y"]\ninput = 1000\noutput = 0\n')  # ten cents a call
    errand = Call("task", {"description": "Look", "prompt": "Look around.", "subagent_type": "general"})
    model.script = lambda request: [errand, Say("Done.")] if "the task" in request.text_from("user") else [Say("None.")]

    usage = machine.json("run", "opencode", "do the task")["usage"]

    assert (len(model.turns), usage["cost_usd"], usage["partial"]) == (3, pytest.approx(0.3), False)
