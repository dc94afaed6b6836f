import json
import sys

import pytest

from dispatch_copilot import own_setup
from dispatch_core import account, api
from dispatch_core.plugin import BackendSettings, convert
from dispatch_scaffold.contract import contract_tests
from dispatch_scaffold.model import Say, Shell, UsageLimit
from harness.machine import SLOW_CLI_ENFORCERS, VENDOR_BIN, need

test_contract = contract_tests("copilot", path=VENDOR_BIN, unsupported=[], enforcers=SLOW_CLI_ENFORCERS)

OWN_TOKEN, GH_TOKEN, STRAY_TOKEN = (f"gho_{letter * 36}" for letter in "cgs")
PATIENT = ("--timeout", "150")  # the first start unpacks the CLI
ACCOUNT = {"host": "https://github.com", "login": "octo"}
OWN_LOGIN = {
    "lastLoggedInUser": ACCOUNT,
    "loggedInUsers": [ACCOUNT],
    "copilotTokens": {"https://github.com:octo": OWN_TOKEN},
}


def install_gh(machine):
    """A `gh` whose login, like the real one's, is hidden from workers."""
    machine.write({".config/gh/token": GH_TOKEN, "bin/gh": "#!/bin/sh\ncat ~/.config/gh/token\n"}, machine.home)
    (machine.home / "bin/gh").chmod(0o755)
    machine.env["PATH"] = f"{machine.home}/bin:{machine.env['PATH']}"


@pytest.fixture
def github(machine, model):
    """The real CLI, with the scripted server in place of GitHub."""
    quota = {"entitlement": 300, "remaining": 75, "percent_remaining": 25, "unlimited": False}
    user = {
        "login": "octo",
        "copilot_plan": "individual",
        "chat_enabled": True,
        "is_mcp_enabled": True,
        "endpoints": {"api": model.url},
        "quota_reset_date_utc": "2031-02-01T00:00:00Z",
        "quota_snapshots": {"premium_interactions": quota, "chat": quota | {"entitlement": -1, "unlimited": True}},
    }
    limits = {"max_prompt_tokens": 128000, "max_context_window_tokens": 128000, "max_output_tokens": 8000}
    offered = {
        "id": "gpt-5.4",
        "name": "GPT-5.4",
        "model_picker_enabled": True,
        "policy": {"state": "enabled"},
        "billing": {"is_premium": True, "multiplier": 1},
        "supported_endpoints": ["/chat/completions"],
        "capabilities": {"type": "chat", "supports": {"tool_calls": True, "streaming": True}, "limits": limits},
    }
    model.serve_json("/copilot_internal/user", user)
    model.serve_json("/user", {"login": "octo"})
    model.serve_json("/models", {"data": [offered]})
    machine.env |= {"COPILOT_DEBUG_GITHUB_API_URL": model.url, "COPILOT_API_URL": model.url}
    machine.env["DISPATCH_COPILOT_EXECUTABLE"] = need("copilot", VENDOR_BIN)
    return model


def test_copilots_own_login_outranks_stray_credentials_and_stays_out_of_reach(machine, github):
    machine.write({".copilot/config.json": json.dumps(OWN_LOGIN)}, machine.home)
    machine.env |= {"GH_TOKEN": STRAY_TOKEN, "COPILOT_PROVIDER_BASE_URL": f"{github.url}/metered"}
    github.script = [Shell("(cat ~/.copilot/config.json; env) > seen"), Say("Done.")]

    record = machine.json("run", "cp:gpt-5.4", "work", "--apply")

    assert (record["outcome"], record["usage"]["billing"]) == ("done", "subscription"), record
    assert (record["usage"]["premium_requests"], record["usage"]["cost_usd"]) == (1, None)
    assert {(turn.path, turn.headers["authorization"]) for turn in github.turns} == {
        ("/chat/completions", f"Bearer {OWN_TOKEN}")
    }
    assert "gho_" not in (machine.repo / "seen").read_text()


def test_the_cli_is_asked_only_for_a_token_that_its_file_does_not_show(machine, github, request, monkeypatch):
    machine.write({".copilot/config.json": json.dumps(OWN_LOGIN)}, machine.home)
    request.getfixturevalue("inside")
    backend = api.load_backend("copilot")
    never_started = backend.host(BackendSettings(executable="false"))
    assert own_setup.find_login(never_started).key.value == OWN_TOKEN

    as_with_a_keyring = convert({"lastLoggedInUser": ACCOUNT}, own_setup.UserSettings, "config")
    monkeypatch.setattr(own_setup, "read_json", lambda *_: as_with_a_keyring)
    real = backend.host(BackendSettings(executable=need("copilot", VENDOR_BIN)), 150)
    assert own_setup.find_login(real).key.value == OWN_TOKEN


def test_a_gh_login_is_enough_and_a_plans_limit_ends_the_run(machine, github):
    install_gh(machine)
    machine.env["GITHUB_TOKEN"] = "ghp_classic"
    github.script = [UsageLimit()]

    record = machine.json("run", "copilot:gpt-5.4", "work")

    assert record["outcome"] == "limited", record
    assert record["error"]["retry_at"]
    assert github.turns[0].headers["authorization"] == f"Bearer {GH_TOKEN}"


def test_quota_models_and_login(machine, github):
    install_gh(machine)

    (balance,) = machine.json("balance", "copilot", *PATIENT)

    assert balance["windows"] == [
        {"label": "premium interactions (225 of 300)", "used_percent": 75, "resets_at": "2031-02-01T00:00:00Z"}
    ]
    assert "gpt-5.4" in machine.dispatch("models", "copilot", *PATIENT).stdout.split()
    assert "gh's login" in machine.dispatch("auth", "status", "copilot", *PATIENT).stdout


def test_a_refused_token_that_would_outrank_a_login_must_be_replaced(machine, github):
    machine.dispatch("auth", "set", "copilot", stdin="ghp_" + "c" * 36)
    (login,) = machine.json("auth", "status", "copilot", *PATIENT)
    assert (login["state"], login["fix"]) == ("no", "dispatch auth set copilot")


@pytest.fixture
def user(inside, monkeypatch):
    monkeypatch.setenv("DISPATCH_COPILOT_EXECUTABLE", sys.executable)  # no worker is started
    return inside


def test_with_no_login_nothing_starts(user):
    with pytest.raises(api.DispatchError, match="copilot login"):
        api.rehearse(api.Task("cp", "work"))
    assert account.logins(["cp"])[0].fix == "copilot login"


@pytest.mark.parametrize("variable", ["DISPATCH_COPILOT_API_KEY", "COPILOT_GITHUB_TOKEN", "GH_TOKEN"])
def test_a_base_url_never_gets_a_github_token(user, monkeypatch, model, variable):
    monkeypatch.setenv("DISPATCH_COPILOT_BASE_URL", model.url)
    monkeypatch.setenv(variable, STRAY_TOKEN)
    assert STRAY_TOKEN not in api.rehearse(api.Task("cp:qwen", "work")).env.values()
    with pytest.raises(api.DispatchError, match="needs a model"):
        api.rehearse(api.Task("cp", "work"))


@pytest.mark.parametrize(("status", "state"), [(401, "no"), (500, "unknown")])
def test_a_token_that_github_does_not_accept_is_not_called_signed_in(machine, github, status, state):
    for path in ("/copilot_internal/user", "/user"):
        github.serve_json(path, {"message": "No."}, status)
    (login,) = machine.json("auth", "status", "copilot", *PATIENT, env={"GH_TOKEN": GH_TOKEN})
    assert login["state"] == state
