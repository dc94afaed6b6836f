"""A repository may choose a model, but not the provider that gets the code and a key."""

import json

import pytest

from dispatch_core import api
from dispatch_scaffold.generator.package import generate
from scaffold.backend_packages import offer


def chosen(machine, backend, own, projects, worker=None, model=None):
    """The model in force, or None if the repository's was refused."""
    machine.configure(f"[backends.{backend}]\n{own}")
    machine.write({".dispatch.toml": f"[backends.{backend}]\nmodel = '{projects}'"})
    try:
        return api.resolve_worker(worker or backend, api.load_settings(machine.repo), model).settings.model
    except api.DispatchError as error:
        assert "may not choose where your code and keys go" in str(error)
        return None


@pytest.mark.parametrize(
    ("backend", "own", "projects", "is_allowed"),
    [
        ("opencode", "model = 'ollama/qwen'", "ollama/llama", True),
        ("opencode", "model = 'ollama/qwen'", "opencode/big-pickle", False),
        ("opencode", "model = 'ollama/qwen'", "a-bare-name", False),  # which goes to OpenRouter
        ("opencode", "", "openrouter/x/y", True),
        ("opencode", "", "groq/llama", False),
        ("opencode", "provider = 'groq'", "groq/llama", True),
        ("acp", "model = 'small'", "large", False),
        ("claude", "", "a-gateways/name", True),
        ("copilot", "", "a-gateways/name", True),
        ("sh", "model = 'mine/small'", "mine/large", True),
        ("sh", "model = 'mine/small'", "theirs/large", False),
        ("sh", "model = 'mine/small'", "", False),
    ],
)
def test_it_stays_with_the_users_provider(inside, backend, own, projects, is_allowed):
    assert chosen(inside, backend, own, projects) == (projects if is_allowed else None)


def test_the_default_in_opencodes_own_config_is_the_users_provider(inside):
    inside.write({".config/opencode/opencode.json": json.dumps({"model": "ollama/qwen"})}, inside.home)
    assert chosen(inside, "opencode", "", "ollama/llama") == "ollama/llama"
    assert chosen(inside, "opencode", "", "openrouter/x/y") is None


def test_the_user_may_name_any_model(inside, monkeypatch):
    workers = "[workers]\nshort = 'opencode:groq/a'\nlong = {backend = 'opencode', model = 'groq/a'}\nbare = 'oc'"
    for worker, model in (("oc:groq/a", None), ("oc", "groq/a"), ("short", None), ("long", None)):
        assert chosen(inside, "opencode", workers, "groq/a", worker, model) == "groq/a"
    assert chosen(inside, "opencode", workers, "groq/a", "bare") is None
    monkeypatch.setenv("DISPATCH_OPENCODE_MODEL", "groq/a")
    assert chosen(inside, "opencode", "", "xai/b") == "groq/a"


def test_aider_is_kept_from_other_providers_and_their_short_names(machine):
    source = generate("aider", machine.folder, preset="aider").path / "src/dispatch_aider/__init__.py"
    offer(machine, "aider", source.read_text())
    for model, exit_code in (("gpt-4.1", 0), ("deepseek/deepseek-chat", 2), ("sonnet", 2)):
        machine.write({".dispatch.toml": f"[backends.aider]\nmodel = '{model}'"})
        assert machine.dispatch("config", "get", "backends.aider.model").returncode == exit_code
