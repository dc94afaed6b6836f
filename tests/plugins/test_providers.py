"""However the user's own CLI reaches its provider, its worker does likewise, and reaches nothing else."""

import json

import pytest

from dispatch_core import api
from dispatch_core.engine.commands.network import worker_network
from dispatch_core.plugin import Turn
from dispatch_scaffold.isolation import DUMMY_KEY
from dispatch_scaffold.model import Say, Unauthorized
from dispatch_scaffold.model.proxy import proxy_to
from harness.machine import VENDOR_BIN, need

LOGIN = json.dumps({"claudeAiOauth": {"accessToken": "a-subscription", "expiresAt": 4_000_000_000_000}})


def dotenv(variables):
    return "".join(f"{name}={value}\n" for name, value in variables.items())


def settings_json(variables):
    return json.dumps({"env": variables})


def use(machine, backend, cli=None):
    need("openssl")
    machine.env[f"DISPATCH_{backend.upper()}_EXECUTABLE"] = need(cli or backend, VENDOR_BIN)


def refusals(machine):
    return [log.read_text() for log in machine.state.glob("sessions/*/refused-hosts.log")]


@pytest.mark.parametrize(
    ("worker", "host", "key", "file", "as_text"),
    [
        ("claude", "api.anthropic.com", "ANTHROPIC_API_KEY", ".claude/settings.json", settings_json),
        ("codex:gpt-5.5", "api.openai.com", "OPENAI_API_KEY", ".codex/.env", dotenv),
        ("gemini:gemini-2.5-pro", "generativelanguage.googleapis.com", "GEMINI_API_KEY", ".gemini/.env", dotenv),
        ("opencode:openrouter/openai/gpt-4.1", "openrouter.ai", "OPENROUTER_API_KEY", None, None),
    ],
    ids=["claude", "codex", "gemini", "opencode"],
)  # fmt: skip
def test_the_vendor_is_reached_through_the_proxy_in_the_users_settings(
    machine, model, worker, host, key, file, as_text
):
    use(machine, worker.partition(":")[0])
    model.script = [Say("Hello.")]
    machine.env[key] = DUMMY_KEY
    with proxy_to(model, [host], machine.home) as variables:
        if file:
            machine.write({file: as_text(variables)}, machine.home)
            machine.commit({file: as_text({"HTTPS_PROXY": "http://127.0.0.1:9"})})
        else:
            machine.env |= variables
        record = machine.json("run", worker, "hi")

    assert (record["answer"], refusals(machine)) == ("Hello.", [])
    assert {turn.headers["host"] for turn in model.turns} == {host}


@pytest.mark.parametrize(
    ("settings", "host", "login"),
    [
        (
            {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_PROFILE": "work"},
            "bedrock-runtime.eu-west-3.amazonaws.com",
            "Credential=dummy-id/",
        ),
        (
            {"CLAUDE_CODE_USE_VERTEX": "1", "CLOUD_ML_REGION": "europe-west1", "ANTHROPIC_VERTEX_PROJECT_ID": "p"},
            "europe-west1-aiplatform.googleapis.com",
            "Bearer a-token-from-gcloud",
        ),
    ],
    ids=["bedrock", "vertex"],
)
def test_claude_goes_to_the_users_cloud_in_their_region_and_not_to_anthropic(machine, model, settings, host, login):
    use(machine, "claude")
    model.script = [Unauthorized()]
    files = {
        ".claude/.credentials.json": LOGIN,
        ".aws/config": "[profile work]\nregion = eu-west-3\n",
        ".aws/credentials": "[work]\naws_access_key_id = dummy-id\naws_secret_access_key = dummy-secret\n",
        "bin/gcloud": "#!/bin/sh\necho a-token-from-gcloud\n",
    }
    with proxy_to(model, [host, host.replace("-runtime", ""), "api.anthropic.com"], machine.home) as variables:
        machine.write(files | {".claude/settings.json": settings_json(settings | variables)}, machine.home)
        (machine.home / "bin/gcloud").chmod(0o755)
        machine.env["PATH"] = f"{machine.home}/bin:{machine.env['PATH']}"
        machine.json("run", "claude:claude-sonnet-4-5", "hi", "--max-runtime", "60")

    posts = [request.headers for request in model.requests if request.body]
    assert {headers["host"] for headers in posts} == {host}
    assert all(login in headers["authorization"] for headers in posts)
    assert refusals(machine) == []


@pytest.mark.parametrize(
    ("worker", "files", "variables", "host"),
    [
        ("codex", {".codex/config.toml": 'model_provider = "ollama"'}, {}, ("localhost", 11434)),
        (
            "codex",
            {".codex/config.toml": 'model_provider = "own"\n[model_providers.own]\nbase_url = "https://own.test/v1"'},
            {},
            ("own.test", 443),
        ),
        (
            "gemini",
            {".gemini/.env": "GOOGLE_GENAI_USE_VERTEXAI=true\nGOOGLE_API_KEY=k\nGOOGLE_CLOUD_LOCATION=europe-west4"},
            {},
            ("europe-west4-aiplatform.googleapis.com", 443),
        ),
        ("copilot", {}, {"COPILOT_GITHUB_TOKEN": "gho_x", "GH_HOST": "acme.ghe.com"}, ("api.acme.ghe.com", 443)),
        ("opencode:own/m", {".cache/opencode/models.json": '{"own": {"api": "http://o.test"}}'}, {}, ("o.test", 80)),
        ("cursor", {}, {"CURSOR_API_KEY": "k"}, ("api2.cursor.sh", 443)),
        ("antigravity", {}, {}, ("daily-cloudcode-pa.googleapis.com", 443)),
    ],
)  # fmt: skip
def test_the_provider_that_the_user_chose_is_among_the_workers_hosts(
    inside, monkeypatch, worker, files, variables, host
):
    inside.write(files, inside.home)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    resolved = api.resolve_worker(worker, api.load_settings())
    resolved.settings.executable = "true"
    backend = api.load_backend(resolved.backend)
    user = backend.host(resolved.settings)
    folders = {"directory": inside.repo, "root": inside.repo, "state": inside.folder, "cache": inside.folder}
    launch = backend.call("launch", turn=Turn(prompt="hi", model=resolved.settings.model, **folders), host=user)

    network = worker_network(backend.confinement("workspace-write", user), launch, user, [])

    assert any(rule.covers(*host) for rule in network.hosts)
    assert not any(rule.covers("example.com", 443) for rule in network.hosts)
