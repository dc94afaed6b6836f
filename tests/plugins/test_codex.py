"""Codex's logins, limits and models, on the real CLI."""

import json
import os
import time
from base64 import urlsafe_b64encode
from datetime import UTC, datetime

import pytest

from dispatch_core import api
from dispatch_scaffold.isolation import DUMMY_KEY
from dispatch_scaffold.model import INPUT_TOKENS, Call, Fail, Say, Shell, UsageLimit
from dispatch_scaffold.model.proxy import proxy_to
from harness.keyring import system_keyring
from harness.machine import VENDOR_BIN, need
from plugins.terminal import TYPED, talk_at_a_terminal

STRAY_KEY = "sk-a-stray-key-in-the-environment-0123456789"
ACCOUNT = "account-1"


def token(name, expires=4_000_000_000):
    claims = {
        "sub": name,
        "email": "user@example.com",
        "exp": expires,
        "https://api.openai.com/auth": {
            "chatgpt_plan_type": "plus",
            "chatgpt_account_id": ACCOUNT,
            "chatgpt_user_id": "user-1",
        },
    }
    parts = (b'{"alg":"none"}', json.dumps(claims).encode(), b"signature")
    return ".".join(urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def login_text(access=None):
    tokens = {
        "id_token": token("id"),
        "access_token": access or token("old"),
        "refresh_token": "first",
        "account_id": ACCOUNT,
    }
    return json.dumps({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()})


@pytest.fixture
def codex(machine, model):
    """Codex with no key, and with every address that it knows turned to the scripted model."""
    model.script = [Say("Hello.")]
    model.serve_json("/backend-api/codex/models", {}, 404)  # or the plan would offer no default model
    need("openssl")
    with proxy_to(model, ["chatgpt.com", "*.openai.com"], machine.home) as variables:
        machine.env |= variables | {"DISPATCH_CODEX_EXECUTABLE": need("codex", VENDOR_BIN)}
        machine.env["DISPATCH_CODEX_BASE_URL"] = f"{model.url}/v1"
        yield lambda toml: machine.write({".codex/config.toml": toml}, machine.home)


@pytest.fixture
def subscriber(codex, machine, model):
    account = {
        "id": ACCOUNT,
        "workspace_backend_origin": "https://chatgpt.com",
        "account_routing_override": "NO_CONSTRAINT",
    }
    model.serve_json("/backend-api/wham/accounts/check", {"accounts": [account]})
    machine.write({".codex/auth.json": login_text()}, machine.home)
    del machine.env["DISPATCH_CODEX_BASE_URL"]


def call(hook):
    backend = api.load_backend("codex")
    return backend.call(hook, host=backend.host(api.resolve_worker("codex", api.load_settings()).settings, 120))


def bearers(model):
    return {turn.headers.get("authorization") for turn in model.turns}


def test_a_subscription_and_the_default_model_apply_whatever_keys_lie_around(codex, subscriber, machine, model):
    codex('model = "gpt-5.5"\nmodel_reasoning_effort = "low"\n')
    machine.env |= {"OPENAI_API_KEY": STRAY_KEY, "CODEX_API_KEY": STRAY_KEY}

    record = machine.json("run", "codex", "hi")

    assert (record["answer"], record["model"]) == ("Hello.", "gpt-5.5")
    assert (record["usage"]["billing"], record["usage"]["cost_usd"]) == ("subscription", None)
    assert bearers(model) == {f"Bearer {token('old')}"}
    assert model.turns[0].body["reasoning"]["effort"] == "low"

    codex('model = "a-newer-default"\n')
    machine.json("resume", record["id"], "again")
    assert [turn.model for turn in model.turns] == ["gpt-5.5", "gpt-5.5"]


@pytest.mark.parametrize("key", [None, DUMMY_KEY], ids=["login", "key"])
def test_each_credential_goes_to_its_own_service(subscriber, machine, model, key):
    machine.json("run", "codex", "hi", env={"DISPATCH_CODEX_API_KEY": key or ""})

    posts = [each.headers for each in model.requests if each.method == "POST" and each.path.endswith("/responses")]
    expected = ("api.openai.com", f"Bearer {key}") if key else ("chatgpt.com", f"Bearer {token('old')}")
    assert {(headers["host"], headers["authorization"]) for headers in posts} == {expected}


def test_a_stored_key_beats_the_login_and_a_stray_key_and_the_model_that_ran_is_recorded(subscriber, machine, model):
    machine.dispatch("auth", "set", "codex", stdin=DUMMY_KEY)

    record = machine.json("run", "codex", "hi", env={"OPENAI_API_KEY": STRAY_KEY})

    assert bearers(model) == {f"Bearer {DUMMY_KEY}"}
    assert (record["usage"]["billing"], record["model"]) == ("metered", model.turns[0].model)


def test_a_login_in_the_keyring_works_and_is_written_to_no_file(codex, machine, model):
    codex('cli_auth_credentials_store = "keyring"\n')
    del machine.env["DISPATCH_CODEX_BASE_URL"]
    store = """
import hashlib, pathlib, sys
from keyring.backends.SecretService import Keyring
home = str(pathlib.Path.home().resolve() / ".codex")
Keyring().set_password("Codex Auth", "cli|" + hashlib.sha256(home.encode()).hexdigest()[:16], sys.stdin.read())
"""
    with system_keyring(machine):
        stored = machine.execute(["python", "-c", store], stdin=login_text())
        assert stored.returncode == 0, stored.stderr
        record = machine.json("run", "codex", "hi", env={"OPENAI_API_KEY": STRAY_KEY})

    assert (record["answer"], record["usage"]["billing"]) == ("Hello.", "subscription")
    assert bearers(model) == {f"Bearer {token('old')}"}
    assert model.turns[0].headers["chatgpt-account-id"] == ACCOUNT
    assert not [
        path for path in machine.state.rglob("*") if path.is_file() and token("old").encode() in path.read_bytes()
    ]


@pytest.mark.parametrize("in_file", [False, True])
def test_the_users_own_provider_gets_only_the_credentials_that_it_names(codex, subscriber, machine, model, in_file):
    codex(
        f'model_provider = "own"\nmodel = "local"\n[model_providers.own]\nname = "Own"\nbase_url = "{model.url}/v1"\n'
        'env_key = "OWN_KEY"\nhttp_headers = { "x-team" = "a-secret-header" }\n'
    )
    machine.env |= {"OWN_KEY": "" if in_file else DUMMY_KEY, "OPENAI_API_KEY": STRAY_KEY}
    machine.write({".codex/.env": f"OWN_KEY={DUMMY_KEY}\r\n"} if in_file else {}, machine.home)

    assert machine.json("run", "codex", "hi")["answer"] == "Hello."
    assert bearers(model) == {f"Bearer {DUMMY_KEY}"}
    assert (model.turns[0].model, model.turns[0].headers["x-team"]) == ("local", "a-secret-header")


def test_a_local_server_needs_no_key_and_a_limit_gives_its_reset_time(codex, machine, model):
    model.script = [limit := UsageLimit()]

    error = machine.json("run", "codex", "hi")["error"]

    assert bearers(model) == {None}
    assert abs(datetime.fromisoformat(error["retry_at"]).timestamp() - limit.resets_at) <= 60


def test_an_unknown_model_is_named_as_the_cause(codex, machine, model):
    model.script = [
        Fail(404, body={"error": {"code": "model_not_found", "message": "The model `nope` does not exist."}})
    ]
    assert machine.json("run", "codex:nope", "hi")["error"]["kind"] == "model"


def test_a_context_that_is_too_small_is_said_once_in_the_servers_words(codex, machine, model):
    model.script = [Fail(400, said := "request (4427 tokens) exceeds the available context size (4096 tokens)")]
    record = machine.json("run", "codex:gpt-5.5", "hi")
    assert (record["error"]["kind"], record["error"]["message"], record["warnings"]) == ("model", said, [])


def test_tokens_from_before_the_context_overflowed_still_count(codex, machine, model):
    full = {"error": {"message": "Too long.", "type": "invalid_request_error", "code": "context_length_exceeded"}}
    model.script = [Shell("true"), Fail(400, body=full)]
    record = machine.json("run", "codex:gpt-5.5", "hi")
    assert (record["error"]["kind"], record["usage"]["input_tokens"]) == ("model", INPUT_TOKENS)

    model.script = [Say("Hello.")]
    record = machine.json("resume", record["id"], "again")
    assert record["usage"]["input_tokens"] == (len(model.turns) - 1) * INPUT_TOKENS


@pytest.mark.parametrize(
    "toml", ["model = ", "model = 5", 'model_provider = "x"\nmodel_providers = { x = 1 }', 'profile = "work"']
)
def test_a_damaged_config_is_named(codex, machine, toml):
    codex(toml)
    done = machine.dispatch("run", "codex", "hi")
    assert (done.returncode, ".codex/config.toml" in done.stderr) == (2, True)


def test_a_prompt_that_codex_would_reject_is_refused_beforehand(codex, machine):
    done = machine.dispatch("run", "codex", "-", stdin="x" * 1_100_000)
    assert (done.returncode, "at most 1,048,576 characters" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("stored", "variable", "expected"),
    [
        (None, None, (False, "", "codex login")),
        ("[damaged", None, (False, "", "codex login")),
        ('{"tokens": {"access_token": "", "refresh_token": ""}}', None, (False, "", "codex login")),
        (None, "OPENAI_API_KEY", (True, "OPENAI_API_KEY", None)),
        (login_text, "OPENAI_API_KEY", (True, "ChatGPT login", None)),
        (login_text, "DISPATCH_CODEX_API_KEY", (True, "DISPATCH_CODEX_API_KEY", None)),
        ('{"OPENAI_API_KEY": "sk-stored"}', None, (True, "API key stored by Codex", None)),
    ],
)
def test_the_probe_names_the_credential_that_a_run_would_use(inside, monkeypatch, stored, variable, expected):
    if stored:
        inside.write({".codex/auth.json": stored() if callable(stored) else stored}, inside.home)
    if variable:
        monkeypatch.setenv(variable, DUMMY_KEY)
    auth = call("auth_probe")
    assert (auth.logged_in, auth.source, auth.fix) == expected


def test_the_balance_is_live_with_windows_named_by_length(subscriber, inside, model):
    resets = int(time.time()) + 600

    def window(used, seconds):
        return {"used_percent": used, "limit_window_seconds": seconds, "reset_after_seconds": 600, "reset_at": resets}

    limit = {"allowed": True, "limit_reached": False}
    limit |= {"primary_window": window(80, 604_800), "secondary_window": window(37, 18_000)}
    model.serve_json("/backend-api/wham/usage", {"plan_type": "plus", "rate_limit": limit})

    balance = call("balance")

    assert [(each.label, each.used_percent) for each in balance.windows] == [("5-hour", 37), ("7-day", 80)]
    assert (balance.windows[0].resets_at.timestamp(), balance.as_of) == (resets, None)


def test_the_balance_falls_back_to_the_newest_record_with_its_age(subscriber, inside):
    assert "no record of its limits" in call("balance").unknown

    def entry(used, limit_id="codex"):
        limits = {
            "limit_id": limit_id,
            "primary": {"used_percent": used, "window_minutes": 90, "resets_in_seconds": 60},
        }
        payload = {"type": "token_count", "rate_limits": limits if used else None}
        return json.dumps({"timestamp": "2026-01-02T03:04:05Z", "type": "event_msg", "payload": payload}) + "\n"

    logs = inside.home / ".codex/sessions/2026/01/02"
    newest = entry(10) + entry(20) + entry(99, "one-model") + entry(None) + '{"token_count": "cut sh'
    inside.write({"rollout-b.jsonl": entry(5), "rollout-a.jsonl": newest}, logs)
    os.utime(logs / "rollout-b.jsonl", (0, 0))

    balance = call("balance")

    assert [(each.label, each.used_percent) for each in balance.windows] == [("90-minute", 20)]
    assert balance.as_of == datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)
    assert (balance.windows[0].resets_at - balance.as_of).total_seconds() == 60


def test_models_are_those_that_codex_lists_and_a_key_has_no_balance(codex, inside):
    models = call("models")
    assert "gpt-5.5" in models and "codex-auto-review" not in models
    assert "ChatGPT login" in call("balance").unknown


def test_in_the_home_folder_codex_works_and_cannot_read_its_config(codex, machine, model, enforcer):
    codex('[mcp_servers.own]\ncommand = "serve"\nenv = { TOKEN = "pelican" }')
    machine.write({"notes": "heron"}, machine.home)
    model.script = [Shell(f"cat {machine.home}/notes {machine.home}/.codex/config.toml"), Say("Read.")]

    assert machine.dispatch("ask", "codex:gpt-5.5", "look", cwd=machine.home).stdout == "Read.\n"
    assert "heron" in model.turns[-1].text and "pelican" not in model.turns[-1].text


@pytest.mark.parametrize("keys", [(DUMMY_KEY, ""), ("", DUMMY_KEY)], ids=["to the login", "to a key"])
def test_a_conversation_can_change_between_a_key_and_the_login(subscriber, machine, model, keys):
    """Codex keeps a conversation on its first provider. Format 1 began those of a login on the built-in one."""
    first = machine.json("run", "codex:gpt-5.5", "hi", env={"DISPATCH_CODEX_API_KEY": keys[0]})

    machine.json("resume", first["id"], "again", "--switch-account", env={"DISPATCH_CODEX_API_KEY": keys[1]})

    # Only the headers count: the built-in provider compresses what it sends to ChatGPT.
    last = [each.headers for each in model.requests if each.method == "POST" and each.path.endswith("/responses")][-1]
    expected = ("api.openai.com", DUMMY_KEY) if keys[1] else ("chatgpt.com", token("old"))
    assert (last["host"], last["authorization"].removeprefix("Bearer ")) == expected
    assert not list(machine.state.rglob("auth.json"))


def test_at_a_terminal_codex_takes_the_key_that_it_had_stored(subscriber, machine, model):
    machine.write({".codex/auth.json": json.dumps({"OPENAI_API_KEY": DUMMY_KEY})}, machine.home)
    model.script = [Shell("touch x"), Say("Hello.")]
    first = machine.json("run", "codex:gpt-5.5", "hi")  # which has a successor that Codex would offer

    talk_at_a_terminal(machine, [first["id"]], "Hello", lambda: TYPED in model.turns[-1].text)

    assert bearers(model) == {f"Bearer {DUMMY_KEY}"}
    assert {turn.model for turn in model.turns if turn.tools} == {"gpt-5.5"}


def test_a_subagents_tokens_count_once(machine, model):
    machine.use_real("codex", model, url_suffix="/v1", model_name="plain")
    both_have_replies = "[ $(grep -l token_usage_record $CODEX_HOME/sessions/*/*/*/* | wc -l) = 2 ]"
    wait = Shell(f"until {both_have_replies}; do sleep 0.05; done")
    steps = [Call("spawn_agent", {"message": "Look around."}), wait, Say("Done.")]
    model.script = lambda request: [Say("Nothing here.")] if "x-openai-subagent" in request.headers else steps

    first = machine.json("run", "codex", "hi")
    later = machine.json("resume", first["id"], "go on")

    assert 4 * INPUT_TOKENS <= first["usage"]["input_tokens"] < later["usage"]["input_tokens"]
    assert later["usage"]["input_tokens"] == len(model.turns) * INPUT_TOKENS
