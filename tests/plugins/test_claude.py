"""Claude Code's logins, limits and models, on the real CLI."""

import json
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from dispatch_core import api
from dispatch_scaffold.isolation import DUMMY_KEY
from dispatch_scaffold.model import Call, Fail, Say, UsageLimit
from dispatch_scaffold.model.proxy import proxy_to
from harness.machine import VENDOR_BIN, need

STRAY_KEY = "sk-ant-a-stray-key-in-the-environment-0123456789"
OLD_TOKEN = "sk-ant-oat01-old-0123456789abcdef"
BLANKED = '{"claudeAiOauth": {"accessToken": "", "refreshToken": "", "expiresAt": 0}}'
SCOPES = ["user:inference", "user:profile"]


def login_text(seconds_left=86_400):
    login = {"accessToken": OLD_TOKEN, "refreshToken": "first", "scopes": SCOPES, "subscriptionType": "max"}
    return json.dumps({"claudeAiOauth": login | {"expiresAt": int(time.time() + seconds_left) * 1000}})


@pytest.fixture
def claude(machine, model):
    """Claude Code with no key, and with every address that it knows turned to the scripted model."""
    model.script = [Say("Hello.")]
    need("openssl")
    with proxy_to(model, ["*.anthropic.com", "*.claude.com"], machine.home) as variables:
        machine.env |= variables | {"DISPATCH_CLAUDE_EXECUTABLE": need("claude", VENDOR_BIN)}
        yield


@pytest.fixture
def subscriber(claude, machine):
    machine.write({".claude/.credentials.json": login_text()}, machine.home)


def call(hook):
    backend = api.load_backend("claude")
    return backend.call(hook, host=backend.host(api.resolve_worker("claude", api.load_settings()).settings, 120))


def credentials(model):
    return {(turn.headers.get("authorization"), turn.headers.get("x-api-key")) for turn in model.turns}


def test_a_subscription_and_the_default_model_apply_whatever_keys_lie_around(subscriber, machine, model):
    own = {"model": "claude-sonnet-4-5", "apiKeyHelper": f"echo {STRAY_KEY}"}
    machine.write({".claude/settings.json": "\ufeff" + json.dumps(own, indent=1).replace("\n", "\r\n")}, machine.home)
    machine.env |= {"ANTHROPIC_API_KEY": STRAY_KEY, "ANTHROPIC_AUTH_TOKEN": STRAY_KEY}

    record = machine.json("run", "claude", "hi")

    assert (record["answer"], record["model"]) == ("Hello.", "claude-sonnet-4-5")
    assert (record["usage"]["billing"], record["usage"]["cost_usd"]) == ("subscription", None)
    assert credentials(model) == {(f"Bearer {OLD_TOKEN}", None)}

    machine.write({".claude/settings.json": '{"model": "a-newer-default"}'}, machine.home)
    machine.json("resume", record["id"], "again")
    assert [turn.model for turn in model.turns] == ["claude-sonnet-4-5", "claude-sonnet-4-5"]


def test_a_stored_key_beats_the_login_and_the_vendors_variable(subscriber, machine, model):
    machine.dispatch("auth", "set", "claude", stdin=DUMMY_KEY)

    record = machine.json("run", "claude", "hi", env={"ANTHROPIC_API_KEY": STRAY_KEY})

    assert credentials(model) == {(None, DUMMY_KEY)}
    assert record["usage"]["billing"] == "metered"


def test_a_gateway_in_the_users_settings_keeps_its_own_key(claude, machine, model):
    own = {"env": {"ANTHROPIC_BASE_URL": f"{model.url}/gateway", "ANTHROPIC_AUTH_TOKEN": DUMMY_KEY}}
    machine.write({".claude/settings.json": json.dumps(own)}, machine.home)

    assert machine.json("run", "claude", "hi")["answer"] == "Hello."
    assert credentials(model) == {(f"Bearer {DUMMY_KEY}", None)}
    assert model.turns[0].path.startswith("/gateway/")


def test_a_spent_subscription_gives_its_exact_reset_time(subscriber, machine, model):
    model.script = [limit := UsageLimit()]

    record = machine.json("run", "claude", "hi")

    assert (record["outcome"], record["answer"]) == ("limited", None)
    assert datetime.fromisoformat(record["error"]["retry_at"]).timestamp() == limit.resets_at


@pytest.mark.parametrize(("step", "kind"), [(Fail(404, "model: nope"), "model"), (Fail(429, "Slow down."), "limit")])
def test_a_local_server_needs_no_key_and_its_errors_are_told_apart(claude, machine, model, step, kind):
    model.script = [step]
    assert machine.json("run", "claude", "hi", env={"DISPATCH_CLAUDE_BASE_URL": model.url})["error"]["kind"] == kind
    assert len(model.turns) < 7


def test_with_no_login_a_run_fails_as_auth(claude, machine):
    assert machine.json("run", "claude", "hi")["error"]["kind"] == "auth"


def test_the_users_deny_rules_still_hold(subscriber, machine, model):
    machine.write({".claude/settings.json": '{"permissions": {"deny": ["Read(./a.txt)"]}}'}, machine.home)
    machine.commit({"a.txt": "private words", "b.txt": "public words"})
    model.script = [Call("Read", {"file_path": "a.txt"}), Call("Read", {"file_path": "b.txt"}), Say("Done.")]

    machine.json("run", "claude", "hi")

    assert "public words" in model.turns[-1].text and "private words" not in model.turns[-1].text


@pytest.mark.parametrize("text", ["{model", "[]", '{"env": 1}'])
def test_damaged_settings_are_named(claude, machine, text):
    machine.write({".claude/settings.json": text}, machine.home)
    done = machine.dispatch("run", "claude", "hi")
    assert (done.returncode, ".claude/settings.json" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("files", "variable", "expected"),
    [
        ({}, None, (False, "", "claude auth login")),
        ({}, "ANTHROPIC_API_KEY", (True, "ANTHROPIC_API_KEY", None)),
        ({}, "CLAUDE_CODE_OAUTH_TOKEN", (True, "CLAUDE_CODE_OAUTH_TOKEN", None)),
        ({".claude/.credentials.json": login_text()}, "ANTHROPIC_API_KEY", (True, "Claude login", None)),
        ({".claude/.credentials.json": '{"mcpOAuth": {}}'}, None, (False, "", "claude auth login")),
        ({".claude/.credentials.json": BLANKED}, "ANTHROPIC_API_KEY", (True, "ANTHROPIC_API_KEY", None)),
        ({".claude.json": '{"primaryApiKey": "sk-ant-stored"}'}, None, (True, "Console login", None)),
    ],
)
def test_the_probe_names_the_credential_that_a_run_would_use(claude, inside, monkeypatch, files, variable, expected):
    inside.write(files, inside.home)
    if variable:
        monkeypatch.setenv(variable, DUMMY_KEY)
    auth = call("auth_probe")
    assert (auth.logged_in, auth.source, auth.fix) == expected


def test_the_balance_is_the_plans_windows(subscriber, inside, model):
    assert call("balance").unknown
    limits = {
        "five_hour": {"utilization": 37.0, "resets_at": "2030-01-02T03:00:00+00:00"},
        "seven_day": {"utilization": 80.0, "resets_at": None},
        "seven_day_opus": None,
    }
    model.serve_json("/api/oauth/usage", limits)

    windows = [(each.label, each.used_percent, each.resets_at) for each in call("balance").windows]

    assert windows == [("5-hour", 37, datetime(2030, 1, 2, 3, tzinfo=UTC)), ("7-day", 80, None)]
    assert model.turns == []


def test_models_are_those_that_claude_lists_and_a_key_has_no_balance(claude, inside):
    assert {"sonnet", "haiku"} <= set(call("models"))
    assert "subscription" in call("balance").unknown


def test_rules_in_a_linked_folder_apply(inside, monkeypatch):
    monkeypatch.setenv("DISPATCH_CLAUDE_EXECUTABLE", "true")
    inside.write({".claude/rules/own.md": "", "dotfiles/deep/shared.md": ""}, inside.home)
    (inside.home / ".claude/rules/team").symlink_to(inside.home / "dotfiles")
    imports = api.rehearse(api.Task("claude", "work")).files["CLAUDE.md"]
    assert [line.partition("/rules/")[2] for line in imports.splitlines()] == ["own.md", "team/deep/shared.md"]


@pytest.mark.parametrize(
    ("folder", "service"),
    [("", "Claude Code-credentials"), ("/Users/u/.claude-work", "Claude Code-credentials-87169a1d")],
)
def test_on_macos_the_token_is_fetched_from_the_keychain_past_a_blanked_file(inside, monkeypatch, folder, service):
    security = f'#!/bin/sh\ntest "$*" = "find-generic-password -s {service} -a ada -w" && echo \'{login_text()}\''
    inside.write({"bin/security": security, ".claude/.credentials.json": BLANKED}, inside.home)
    (inside.home / "bin/security").chmod(0o755)
    monkeypatch.setenv("PATH", str(inside.home / "bin"), prepend=":")
    for name, value in {"USER": "ada", "CLAUDE_CONFIG_DIR": folder, "DISPATCH_CLAUDE_EXECUTABLE": "true"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("dispatch_core.backends.host.sys", SimpleNamespace(platform="darwin"))

    launch = api.rehearse(api.Task("claude", "work"))

    assert (launch.env["CLAUDE_CODE_OAUTH_TOKEN"], launch.billing) == (OLD_TOKEN, "subscription")
    assert "CLAUDE_SECURESTORAGE_CONFIG_DIR" not in launch.env
