"""Reading cli-dispatch's config. tests/core/accounts/test_setup.py has the dialogue."""

import pytest
from keyring.backends import fail

from dispatch_core import api
from dispatch_core.settings.keys import stored_key
from dispatch_importer.importing import import_config
from harness.machine import ROOT

KEY = "sk-acme-0123456789abcdef"
OLD = f'# keys\nGATEWAY_API_KEY="{KEY}"\nAC_MODEL="maker/large"\nAC_FLASH_MODEL="small"\nAC_MODELS=""\n'


@pytest.fixture
def inside(inside, monkeypatch):
    """With the backend `acme`, and no keyring."""
    monkeypatch.syspath_prepend(ROOT / "tests/core/accounts/plugins")
    monkeypatch.setattr("keyring.core._keyring_backend", fail.Keyring())
    return inside


def old_config(machine, text=OLD):
    machine.write({".config/cli-dispatch/config": text}, machine.home)


@pytest.mark.parametrize(
    "text",
    [
        OLD,
        "\ufeff" + OLD.replace("\n", "\r\n\r\n"),
        OLD.replace("AC_", "  export AC_").replace('"\n', "\"  # it's mine\n"),
        OLD.replace('"', ""),
        OLD.replace("=", " = "),
        "AC_MODEL=earlier\n" + OLD.replace('"', "'"),
    ],
)
def test_the_old_config_is_imported_however_it_was_saved(inside, text):
    old_config(inside, text)
    assert not any(item.skipped for item in import_config())
    assert stored_key("acme").value == KEY
    assert api.load_settings().backends == {"acme": {"model": "gateway/maker/large", "flash_model": "small"}}


def test_the_import_runs_nothing_and_replaces_nothing(inside):
    inside.configure('backends.acme.model = "mine"')
    old_config(
        inside, f'GATEWAY_API_KEY="$(touch ran)"\nOTHER_API_KEY={KEY}\nAC_MODEL=m\nAC_FLASH_MODEL="open\ntouch ran'
    )
    skipped = {item.variable: item.skipped for item in import_config()}
    assert "shell code" in skipped["GATEWAY_API_KEY"] and "shell code" in skipped["AC_FLASH_MODEL"]
    assert (skipped["AC_MODEL"], skipped["OTHER_API_KEY"]) == ("Already set.", "No installed backend has a use for it.")
    assert (stored_key("acme"), (inside.repo / "ran").exists()) == (None, False)
    assert api.load_settings().backends == {"acme": {"model": "mine"}}


def test_a_key_is_not_imported_for_another_provider(inside):
    inside.configure('backends.acme.base_url = "http://localhost:1"')
    old_config(inside)
    assert "another provider" in import_config()[0].skipped
    assert stored_key("acme") is None


def test_every_variable_of_cli_dispatch_finds_its_backend(inside):
    keys = {
        "deepseek": "DEEPSEEK_API_KEY", "antigravity": "GEMINI_API_KEY", "codex": "CODEX_API_KEY",
        "opencode": "OPENROUTER_API_KEY", "copilot": "COPILOT_GITHUB_TOKEN",
    }  # fmt: skip
    models = (
        "DS_MODEL=pro\nDS_FLASH_MODEL=flash\nAG_MODEL='G 3 (High)'\nCX_MODEL=x\nOC_MODEL=maker/m:free\nCP_MODEL=auto\n"
    )
    old_config(inside, models + "".join(f"{variable}=key-of-{name}\n" for name, variable in keys.items()))
    assert [item for item in import_config() if item.skipped] == []
    assert stored_key("gemini") is None  # it would move a subscription to metered billing
    assert [stored_key(name).value for name in keys] == [f"key-of-{name}" for name in keys]
    assert api.load_settings().backends == {
        "deepseek": {"model": "pro", "flash_model": "flash"},
        "antigravity": {"model": "G 3 (High)"},
        "codex": {"model": "x"},
        "opencode": {"model": "openrouter/maker/m:free"},
        "copilot": {"model": "auto"},
    }
