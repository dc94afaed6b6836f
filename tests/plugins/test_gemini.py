import pytest

from dispatch_core import account, api
from dispatch_scaffold.contract import contract_tests
from dispatch_scaffold.model import Say, Shell, Unauthorized
from harness.machine import SLOW_CLI_ENFORCERS, VENDOR_BIN, need

test_contract = contract_tests("gemini", path=VENDOR_BIN, unsupported=[], enforcers=SLOW_CLI_ENFORCERS)

GOOGLE_LOGIN = {
    "settings.json": '\ufeff{\r\n  // mine\r\n  "security": {"auth": {"selectedType": "oauth-personal"}},\r\n}\r\n',
    "oauth_creds.json": '{"refresh_token": "for-ever", "access_token": "for-an-hour", "expiry_date": 4e12}',
}
TURNED_AWAY = "Error: This client is no longer supported for Gemini Code Assist for individuals."


@pytest.fixture
def user(inside, monkeypatch):
    inside.write({"gemini": f"#!/bin/sh\necho '{TURNED_AWAY}' >&2; exit 1"}, inside.home)
    (inside.home / "gemini").chmod(0o755)
    monkeypatch.setenv("DISPATCH_GEMINI_EXECUTABLE", str(inside.home / "gemini"))
    inside.env["DISPATCH_GEMINI_EXECUTABLE"] = str(inside.home / "gemini")
    return inside


def test_a_session_whose_first_call_failed_can_be_resumed(machine, model):
    machine.use_real("gemini", model, model_name="gemini-2.5-pro")
    model.script = [Unauthorized()]
    failed = machine.json("run", "gemini", "paint the shed")
    assert failed["error"]["kind"] == "auth"

    model.script = [Shell("echo red > shed.txt"), Say("Painted.")]
    record = machine.json("resume", failed["id"], "try again")

    assert (record["outcome"], record["answer"]) == ("done", "Painted.")
    assert "paint the shed" in model.turns[-1].text
    assert record["usage"]["cost_usd"] > 0


def test_a_turn_that_gemini_cuts_short_as_a_loop_is_not_done(machine, model):
    machine.use_real("gemini", model, model_name="gemini-2.5-pro")
    model.script = [Shell("touch begun")] * 12 + [Say("Never said.")]
    record = machine.json("run", "gemini", "go")
    assert (record["outcome"], record["error"]["kind"]) == ("worker_failed", "incomplete")


@pytest.mark.parametrize(("project", "billing"), [("", "metered"), ("my-project", "subscription")])
def test_any_key_outranks_a_google_login_that_has_no_cloud_project(user, monkeypatch, project, billing):
    user.write(GOOGLE_LOGIN, user.home / ".gemini")
    monkeypatch.setenv("GEMINI_API_KEY", "stray")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", project)

    launch = api.rehearse(api.Task("gemini", "look"))

    assert (launch.billing, "GEMINI_API_KEY" in launch.env) == (billing, not project)


def test_an_individuals_account_is_pointed_to_antigravity(user):
    user.write(GOOGLE_LOGIN, user.home / ".gemini")
    error = user.json("run", "gemini", "look")["error"]
    assert (error["kind"], "`antigravity`" in error["message"]) == ("auth", True)


def test_a_key_given_to_dispatch_outranks_the_login(user, monkeypatch):
    user.write(GOOGLE_LOGIN, user.home / ".gemini")
    monkeypatch.setenv("DISPATCH_GEMINI_API_KEY", "chosen")

    launch = api.rehearse(api.Task("gemini", "look"))

    assert (launch.billing, launch.env["GEMINI_API_KEY"]) == ("metered", "chosen")
    assert "for-an-hour" not in str(launch.env)


def test_a_gateway_in_the_users_env_file_keeps_its_own_key_and_gets_no_other(user, monkeypatch):
    lines = "GEMINI_API_KEY=of-the-gateway\nGOOGLE_GEMINI_BASE_URL=http://127.0.0.1:1\nGEMINI_MODEL=mine\n"
    user.write({".gemini/.env": lines}, user.home)

    def rehearsed():
        launch = api.rehearse(api.Task("gemini", "look"))
        return launch.env["GEMINI_API_KEY"], launch.env["GOOGLE_GEMINI_BASE_URL"], launch.model

    assert rehearsed() == ("of-the-gateway", "http://127.0.0.1:1", "mine")
    monkeypatch.setenv("DISPATCH_GEMINI_API_KEY", "chosen")
    assert rehearsed() == ("chosen", "", "mine")


@pytest.mark.parametrize(
    ("files", "env", "arguments", "words"),
    [
        ({}, {}, [], "no login"),
        (GOOGLE_LOGIN | {"oauth_creds.json": ""}, {}, [], "no login"),
        (GOOGLE_LOGIN, {"DISPATCH_GEMINI_BASE_URL": "http://127.0.0.1:1"}, [], "needs a key"),
        ({}, {"GOOGLE_GENAI_USE_VERTEXAI": "true", "GEMINI_API_KEY": "stray"}, [], "no login"),
        (GOOGLE_LOGIN, {}, ["--effort", "high"], "effort"),
        ({"settings.json": "{broken"}, {}, [], "settings.json"),
    ],
)
def test_refusals(user, files, env, arguments, words):
    user.write(files, user.home / ".gemini")
    done = user.dispatch("run", "gemini", "look", *arguments, env=env)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(
    ("files", "state"),
    [
        ({}, "no"),
        (GOOGLE_LOGIN, "yes"),
        ({".env": "export GEMINI_API_KEY='key'"}, "yes"),
        ({"settings.json": '{"security": {"auth": {"selectedType": "gemini-api-key"}}}'}, "unknown"),
    ],
)
def test_the_login_probe(user, files, state):
    user.write(files, user.home / ".gemini")
    assert account.logins(["gemini"])[0].state == state


def test_other_workers_cannot_read_the_login(machine, enforcer):
    machine.write(
        {".env": "pelican", "gemini-credentials.json": "pelican", "GEMINI.md": "heron"}, machine.home / ".gemini"
    )
    machine.run("cat ~/.gemini/.env ~/.gemini/* > seen; true", "--apply", "--allow-read", machine.home / ".gemini")
    assert (machine.repo / "seen").read_text() == "heron"


def test_models_come_from_the_cli(machine):
    machine.env["DISPATCH_GEMINI_EXECUTABLE"] = need("gemini", VENDOR_BIN)
    assert "gemini-2.5-pro" in machine.dispatch("models", "gemini", "--timeout", "150").stdout.split()
