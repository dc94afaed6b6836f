"""Every backend sends each credential only to the address that it was given for."""

import json

import pytest

from dispatch_core import account, api
from dispatch_scaffold.model import Unauthorized
from harness.machine import VENDOR_BIN, need

GATEWAY = "https://gateway.example/v1"
OPENCODE_CONFIG = {"provider": {"openrouter": {"options": {"apiKey": "secret-written", "headers": {"x": "secret-x"}}}}}
REDIRECTED = {"provider": {"openrouter": {"options": {"baseURL": GATEWAY}}}}
# The CLIs' own credentials, in the order in which they win. Each of them contains "secret".
OWN_FILES = [
    {
        ".claude/.credentials.json": '{"claudeAiOauth": {"accessToken": "secret-login"}}',
        ".codex/auth.json": '{"tokens": {"access_token": "secret-login"}}',
        ".gemini/oauth_creds.json": '{"access_token": "secret-login"}',
        ".gemini/antigravity-cli/antigravity-oauth-token": '{"token": {"access_token": "secret-login"}}',
        ".local/share/opencode/auth.json": '{"openrouter": {"type": "api", "key": "secret-login"}}',
    },
    {
        ".claude/settings.json": '{"apiKeyHelper": "echo secret-helper", "env": {"ANTHROPIC_AUTH_TOKEN": "secret"}}',
        ".claude.json": '{"primaryApiKey": "secret-console"}',
        ".codex/auth.json": '{"OPENAI_API_KEY": "secret-stored"}',
        ".gemini/.env": "GEMINI_API_KEY=secret-in-a-file",
        ".gemini/antigravity-cli/settings.json": '{"modelProvider": "gemini"}',
        ".config/opencode/opencode.json": json.dumps(OPENCODE_CONFIG),
    },
]
VARIABLES = (
    "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY", "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY", "OPENROUTER_API_KEY", "COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY", "GH_TOKEN",
)  # fmt: skip
BACKENDS = ("claude", "codex", "deepseek", "gemini", "antigravity", "opencode", "copilot")


@pytest.fixture
def user(inside, monkeypatch):
    for backend in BACKENDS:
        monkeypatch.setenv(f"DISPATCH_{backend.upper()}_EXECUTABLE", "true")
    return inside


def given_to(worker):
    """All that the worker would start with, as text. Empty if it is refused for want of a key."""
    try:
        launch = api.rehearse(api.Task(worker, "work", model="openrouter/x/y"))
    except api.DispatchError as error:
        if f"dispatch auth set {worker}" not in str(error):
            raise
        return ""
    return f"{launch.argv}{launch.env}{launch.files}{launch.token and launch.token.value}"


def gateway(backend, url=GATEWAY, more=""):
    return f'[workers.gate]\nbackend = "{backend}"\nbase_url = "{url}"\n{more}'


@pytest.mark.parametrize("files", OWN_FILES, ids=["logins", "keys"])
@pytest.mark.parametrize("backend", BACKENDS)
def test_a_base_url_gets_nothing_of_the_vendors_and_the_vendor_nothing_of_its(user, monkeypatch, backend, files):
    user.write(files, user.home)
    user.configure(gateway(backend))
    for variable in VARIABLES:
        monkeypatch.setenv(variable, "secret-variable")
    assert "secret-" in given_to(backend)
    account.set_key(backend, "secret-of-the-vendor")
    monkeypatch.setenv(f"DISPATCH_{backend.upper()}_API_KEY", "secret-of-dispatch")

    assert "secret-" not in given_to("gate")

    account.set_key("gate", "key-of-the-gateway")
    monkeypatch.delenv(f"DISPATCH_{backend.upper()}_API_KEY")
    assert "key-of-the-gateway" in given_to("gate") and "secret-" not in given_to("gate")
    assert "secret-of-the-vendor" in given_to(backend) and "key-of-the-gateway" not in given_to(backend)


@pytest.mark.parametrize(
    ("url", "is_sent"),
    [
        ("https://API.anthropic.com:443/", True),
        ("http://api.anthropic.com", False),
        ("https://api.anthropic.com.example", False),
        ("https://api.anthropic.com@gateway.example", False),
    ],
)
def test_a_base_url_at_the_vendor_gets_the_vendors_key(user, url, is_sent):
    account.set_key("claude", "secret-of-the-vendor")
    user.configure(gateway("claude", url))
    assert ("secret-" in given_to("gate")) == is_sent


@pytest.mark.parametrize(
    ("backend", "key", "address"),
    [
        ("claude", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"),
        ("gemini", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
        ("copilot", "COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BASE_URL"),
    ],
)
def test_a_variable_follows_the_address_that_is_set_beside_it(user, monkeypatch, backend, key, address):
    user.configure(gateway(backend))
    monkeypatch.setenv(key, "secret-variable")
    monkeypatch.setenv(address, f"{GATEWAY}/")
    assert "secret-" in given_to("gate")
    monkeypatch.setenv(address, "https://another.example/v1")
    assert "secret-" not in given_to("gate")


@pytest.mark.parametrize(
    ("backend", "files"),
    [
        ("codex", {".codex/config.toml": f'openai_base_url = "{GATEWAY}"'}),
        ("opencode", {".config/opencode/config.json": json.dumps(REDIRECTED)}),
    ],
)
def test_the_vendors_stored_key_does_not_follow_an_address_in_the_clis_config(user, backend, files):
    account.set_key(backend, "secret-of-the-vendor")
    user.write(files, user.home)
    assert GATEWAY in given_to(backend) and "secret-" not in given_to(backend)


def test_a_named_variable_is_for_its_own_tables_address(user, monkeypatch):
    user.configure('backends.codex.api_key_variable = "FIRST_KEY"\n' + gateway("codex"))
    with pytest.raises(api.DispatchError, match="FIRST_KEY, which api_key_variable names, is not set"):
        given_to("codex")
    monkeypatch.setenv("FIRST_KEY", "secret-first")
    assert ("secret-first" in given_to("codex"), "secret-first" in given_to("gate")) == (True, False)
    user.configure(gateway("codex", more='api_key_variable = "FIRST_KEY"'))
    assert ("secret-first" in given_to("codex"), "secret-first" in given_to("gate")) == (False, True)


@pytest.mark.parametrize("name", ["GATEWAY", "sk-the-key-itself"])
def test_a_named_variable_that_other_workers_would_inherit_is_refused(user, name):
    user.configure(gateway("codex", more=f'api_key_variable = "{name}"'))
    with pytest.raises(api.DispatchError, match="ends in _KEY") as refusal:
        given_to("gate")
    assert "sk-" not in str(refusal.value)


def test_a_key_stays_with_its_provider(user):
    user.configure('workers.quick = {backend = "opencode", provider = "groq"}')
    account.set_key("opencode", "secret-of-openrouter")
    assert "secret-" not in str(api.rehearse(api.Task("quick:llama", "work")).env)


def test_one_agents_key_does_not_go_to_another(user):
    agent = '[workers.{0}]\nbackend = "acp"\ncommand = "true"\nkey_variable = "{0}_KEY"\n'.format
    user.configure(agent("one"))
    user.write({"keys/keys.toml": 'version = 1\n[acp]\nkey = "secret-of-one"'}, user.state)
    assert "secret-" in given_to("one")
    user.configure(agent("one") + agent("two"))
    assert ("secret-" in given_to("one"), "secret-" in given_to("two")) == (True, False)


@pytest.mark.parametrize("had_base_url", [False, True])
def test_a_key_of_format_1_stays_with_the_address_that_its_backend_had(user, had_base_url):
    user.write({"keys/keys.toml": 'version = 1\n[codex]\nkey = "secret-of-old"'}, user.state)
    table = f'backends.codex.base_url = "{GATEWAY}"\n'
    user.configure(table * had_base_url + gateway("codex", "http://127.0.0.1:1/v1"))
    assert ("secret-" in given_to("codex"), "secret-" in given_to("gate")) == (True, False)

    user.configure(table * (not had_base_url))
    assert "secret-" not in given_to("codex")
    account.set_key("codex", "key-of-today")
    user.configure(table * had_base_url)
    assert "secret-" in given_to("codex")


def test_setting_a_base_url_does_not_take_an_old_key_along(user):
    user.write({"keys/keys.toml": 'version = 1\n[codex]\nkey = "secret-of-old"'}, user.state)
    account.set_config("backends.codex.base_url", GATEWAY)
    assert "secret-" not in given_to("codex")


def test_a_key_can_be_removed_under_its_name_and_after_its_worker_is_gone(user):
    user.configure(gateway("codex") + '[workers.other]\nbackend = "cx"\nbase_url = "http://127.0.0.1:1"')
    for name in ("codex", "gate", "other"):
        account.set_key(name, f"secret-of-{name}")
    assert account.remove_key("codex").stored_in
    assert ("secret-" in given_to("codex"), "secret-of-other" in given_to("other")) == (False, True)
    assert account.remove_key("gate").address == GATEWAY
    user.configure("")
    account.remove_key("codex")
    assert "secret-" not in (user.state / "keys/keys.toml").read_text()


@pytest.mark.parametrize(("backend", "variable"), [("codex", "CODEX_HOME"), ("claude", "CLAUDE_CONFIG_DIR")])
def test_a_session_keeps_its_login_folder_and_no_other_worker_reads_it(machine, backend, variable):
    for folder, name in ((f".{backend}", "home"), ("job", "work")):
        logins = {"auth.json": {"tokens": {"access_token": name}}}
        logins[".credentials.json"] = {"claudeAiOauth": {"accessToken": name}}
        machine.write({f"{folder}/{file}": json.dumps(login) for file, login in logins.items()}, machine.home)
    file = "auth.json" if backend == "codex" else ".credentials.json"
    cli = f"#!/bin/sh\necho $CODEX_API_KEY$CLAUDE_CODE_OAUTH_TOKEN $(cat ~/job/{file}) >> used"
    machine.write({"cli": cli}, machine.home)
    (machine.home / "cli").chmod(0o755)
    machine.env[f"DISPATCH_{backend.upper()}_EXECUTABLE"] = str(machine.home / "cli")

    first = machine.json("run", backend, "go", env={variable: "../home/job"})
    machine.json("resume", first["id"], "again")

    assert machine.dispatch("diff", first["id"]).stdout.endswith("+work\n+work\n")


def test_what_is_hidden_follows_each_variable_at_once(machine, enforcer):
    machine.write({"first.json": "{}", "second.json": '{"key": "pelican"}', ".codex/.env": "pelican"}, machine.home)
    machine.env["CODEX_HOME"] = str(machine.home / "elsewhere")
    machine.configure('allow_read = "~"')
    script = "cat ~/second.json ~/.codex/.env; true"
    assert machine.run(script, env={"OPENCODE_CONFIG": f"{machine.home}/first.json"})["answer"].count("pelican") == 1
    assert machine.run(script, env={"OPENCODE_CONFIG": f"{machine.home}/second.json"})["answer"] is None


def test_a_gateway_that_refuses_a_worker_with_no_key_leads_to_the_command_that_stores_one(machine, model):
    machine.configure(gateway("codex", f"{model.url}/v1"))
    machine.write(OWN_FILES[0], machine.home)
    model.script = [Unauthorized()]

    record = machine.json("run", "gate:gpt-5.5", "go", env={"DISPATCH_CODEX_EXECUTABLE": need("codex", VENDOR_BIN)})

    assert {turn.headers.get("authorization") for turn in model.turns} == {None}
    assert any("`dispatch auth set gate`" in warning for warning in record["warnings"])


def test_a_session_does_not_go_on_under_someone_elses_login(machine):
    def sign_in(owner):
        login = {"tokens": {"access_token": "a-token", "account_id": owner}}
        machine.write({".codex/auth.json": json.dumps(login)}, machine.home)

    machine.env["DISPATCH_CODEX_EXECUTABLE"] = "true"
    sign_in("work")
    session = machine.json("run", "codex", "go")["id"]
    sign_in("home")
    assert "ran with ChatGPT login (work)" in machine.dispatch("resume", session, "again").stderr
