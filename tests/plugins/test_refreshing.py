"""A login is refreshed once, outside the sandbox, on the real CLIs against servers whose refresh tokens work once."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dispatch_scaffold.model import INPUT_TOKENS, Say, Shell, Unauthorized
from dispatch_scaffold.model.proxy import proxy_to
from harness.machine import VENDOR_BIN, need
from plugins import test_claude, test_codex

HOSTS = ["*.anthropic.com", "*.claude.com", "chatgpt.com", "*.openai.com", "*.googleapis.com"]
FIRST, SECOND = "first-refresh-token", "second-refresh-token"
NEW_TOKEN = test_codex.token("new")
FILES = {
    "claude": ".claude/.credentials.json",
    "codex": ".codex/auth.json",
    "opencode": ".local/share/opencode/auth.json",
    "gemini": ".gemini/oauth_creds.json",
}
WORKERS = {"claude": "claude", "codex": "codex:gpt-5.5", "opencode": "oc:openai/gpt-5.5"}
OTHER_ENTRIES = {"groq": {"type": "api", "key": "key-of-groq"}}


def login_text(backend, seconds_left):
    expires = int(time.time() + seconds_left)
    if backend == "claude":
        return test_claude.login_text(seconds_left).replace('"first"', f'"{FIRST}"')
    if backend == "codex":
        return test_codex.login_text(test_codex.token("old", expires)).replace('"first"', f'"{FIRST}"')
    if backend == "gemini":
        return json.dumps({"refresh_token": FIRST, "access_token": "old-token", "expiry_date": expires * 1000})
    entry = {"type": "oauth", "refresh": FIRST, "access": "old-token", "expires": expires * 1000}
    return json.dumps(OTHER_ENTRIES | {"openai": entry})


class Vendor:
    """The user's login, and the server that refreshes it."""

    def __init__(self, machine, model):
        self._machine = machine
        self.valid = [FIRST]
        self.refreshes = 0
        for path in ("/v1/oauth/token", "/oauth/token", "/token"):
            model.serve(path, self._refresh)
        model.serve("/api/oauth/usage", lambda request: ({}, 200 if NEW_TOKEN in str(request.headers) else 401))

    def sign_in(self, backend, seconds_left):
        self._machine.env[f"DISPATCH_{backend.upper()}_EXECUTABLE"] = need(backend, VENDOR_BIN)
        self._machine.write({FILES[backend]: login_text(backend, seconds_left)}, self._machine.home)
        return self._machine.home / FILES[backend]

    def _refresh(self, request):
        self.refreshes += 1
        if not (self.valid and self.valid.pop() in str(request.body)):
            return {"error": "invalid_grant"}, 400
        time.sleep(0.3)  # so that other runs arrive meanwhile
        tokens = {"access_token": NEW_TOKEN, "refresh_token": SECOND, "id_token": test_codex.token("id")}
        return tokens | {"expires_in": 28_800, "scope": " ".join(test_claude.SCOPES)}, 200


@pytest.fixture
def vendor(machine, model):
    need("openssl")
    with proxy_to(model, HOSTS, machine.home) as variables:
        machine.env |= variables
        yield Vendor(machine, model)


@pytest.mark.parametrize("backend", WORKERS)
def test_three_runs_on_an_expired_login_refresh_it_once_and_cannot_read_or_write_it(machine, model, vendor, backend):
    login = vendor.sign_in(backend, -60)
    look = Shell(f'echo > {login}; cat {login}; env; find "$CODEX_HOME$CLAUDE_CONFIG_DIR" -name {login.name}; touch x')
    model.script = lambda request: [look, Say("Done.")] if NEW_TOKEN in str(request.headers) else [Unauthorized()]

    with ThreadPoolExecutor() as pool:
        records = list(pool.map(lambda _: machine.json("run", WORKERS[backend], "go"), range(3)))

    assert [(record["error"], record["usage"]["billing"]) for record in records] == [(None, "subscription")] * 3
    assert (vendor.refreshes, SECOND in login.read_text()) == (1, True)
    assert {turn.headers["authorization"] for turn in model.turns} == {f"Bearer {NEW_TOKEN}"}
    seen = "".join(turn.text_from("tool") for turn in model.turns)
    assert "PATH=" in seen and not any(secret in seen for secret in (FIRST, SECOND, "key-of-groq"))
    assert ("key-of-groq" in login.read_text()) == (backend == "opencode")
    assert backend != "claude" or "CLAUDE_CODE_TMPDIR=" in seen


@pytest.mark.parametrize("backend", ["claude", "codex"])
def test_a_token_that_is_refused_during_a_turn_is_replaced_and_the_conversation_goes_on(
    machine, model, vendor, backend
):
    login = vendor.sign_in(backend, 86_400)

    def script(request):
        rest = [Shell("touch after"), Say("Done.")] if NEW_TOKEN in str(request.headers) else [Unauthorized()]
        return [Shell("touch before; echo pelican"), *rest]

    model.script = script

    record = machine.json("run", WORKERS[backend], "go")

    assert (record["outcome"], record["turns"], record["steps"]) == ("done", 1, 2), record
    assert "pelican" in model.turns[-1].text_from("tool")
    assert record["usage"]["input_tokens"] == 3 * INPUT_TOKENS
    assert (vendor.refreshes, SECOND in login.read_text()) == (1, True)


@pytest.mark.parametrize("backend", ["claude", "codex"])
def test_a_revoked_login_ends_as_auth_and_does_not_fall_back_on_a_stray_key(machine, model, vendor, backend):
    vendor.sign_in(backend, -60)
    vendor.valid.clear()
    model.script = [Unauthorized()]

    record = machine.json("run", WORKERS[backend], "go", env={"ANTHROPIC_API_KEY": "stray", "OPENAI_API_KEY": "stray"})

    assert record["error"]["kind"] == "auth"
    assert model.turns and "stray" not in str([turn.headers for turn in model.turns])


def test_gemini_works_on_an_access_token_that_was_refreshed_outside(machine, model, vendor):
    login = vendor.sign_in("gemini", -60)
    model.serve_json("/tokeninfo", {"expires_in": 3600, "scope": "all"})
    model.serve_json("/v1internal:loadCodeAssist", {"currentTier": {"id": "standard-tier"}})
    model.serve_json("/v1internal:streamGenerateContent", {"error": {"code": 400, "message": "Far enough."}}, 400)

    record = machine.json("run", "gemini:gemini-2.5-pro", "go", env={"GOOGLE_CLOUD_PROJECT": "my-project"})

    asked = [request for request in model.requests if "streamGenerateContent" in request.path]
    assert {request.headers["authorization"] for request in asked} == {f"Bearer {NEW_TOKEN}"}, record
    assert (vendor.refreshes, NEW_TOKEN in login.read_text()) == (1, True)
    assert not list(Path(machine.state).rglob(login.name))
