import pexpect
import pytest

from dispatch_core import account, api
from dispatch_core.settings.keys import stored_key

KEY = "sk-acme-0123456789abcdef"
OLD = f'# keys\nGATEWAY_API_KEY="{KEY}"\nAC_MODEL="maker/large"\nAC_FLASH_MODEL="small"\nAC_MODELS=""\n'


def old_config(machine, text=OLD):
    machine.write({".config/cli-dispatch/config": text}, machine.home)


def test_setup_installs_on_a_yes_and_asks_for_the_key(machine, terminal):
    (machine.home / "bin/acme-cli").unlink()
    child = terminal("setup", "acme", "acme2")
    child.expect("Install the CLI of acme with `cp .*`")
    child.sendline("y")
    for key in ("not a key", KEY):
        child.expect("API key for acme")
        child.sendline(key)
    child.expect("API key for acme2")  # whose CLI is the one just installed
    child.sendline("")
    child.expect(pexpect.EOF)
    screen = child.screen.read_text()
    assert ("nothing was stored" in screen, "Try: dispatch ask acme" in screen, KEY in screen) == (True, True, False)


def test_enter_declines_everything(machine, terminal):
    old_config(machine)
    machine.env["DISPATCH_ACME2_EXECUTABLE"] = str(machine.home / "acme-download")
    (machine.home / "bin/acme-cli").unlink()
    child = terminal("setup", "acme", "acme2")
    for question in ("Import them", "Install the CLI of acme", "API key for acme2"):
        child.expect(question)
        child.sendline("")
    child.expect("No backend is signed in yet")
    assert not [*machine.home.glob("bin/*"), *machine.state.rglob("*.toml")]


def test_setup_stores_a_workers_key_for_that_workers_address_alone(inside, terminal):
    inside.configure('workers.gate = {backend = "acme", base_url = "http://127.0.0.1:1"}')
    child = terminal("setup", "gate", "acme:foreign")
    child.expect("API key for gate")
    child.sendline(KEY)
    assert child.expect(["Try: dispatch ask gate", "API key for"]) == 0
    assert (stored_key("acme"), stored_key("acme", "http://127.0.0.1:1").value) == (None, KEY)


def test_setup_imports_on_a_yes(machine, terminal):
    old_config(machine)
    child = terminal("setup", "acme")
    child.expect("Import them")
    child.sendline("y")
    child.expect("Try: dispatch ask acme")
    assert KEY not in child.screen.read_text()


def test_with_no_terminal_setup_only_tells(machine):
    old_config(machine)
    (machine.home / "bin/acme-cli").unlink()
    text = machine.dispatch("setup", "acme", stdin="y\ny\ny\n").stdout
    assert ("dispatch setup --import" in text, 'Next: cp "$HOME/acme-download"' in text) == (True, True)
    assert not [*machine.home.glob("bin/*"), *machine.state.rglob("*.toml")]

    text = machine.dispatch("setup", "acme", "--import").stdout
    assert ("Imported AC_MODEL as backends.acme.model" in text, KEY in text) == (True, False)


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
    assert not any(item.skipped for item in account.import_config())
    assert stored_key("acme").value == KEY
    assert api.load_settings().backends == {"acme": {"model": "gateway/maker/large", "flash_model": "small"}}


def test_the_import_runs_nothing_and_replaces_nothing(inside):
    inside.configure('backends.acme.model = "mine"')
    old_config(
        inside, f'GATEWAY_API_KEY="$(touch ran)"\nOTHER_API_KEY={KEY}\nAC_MODEL=m\nAC_FLASH_MODEL="open\ntouch ran'
    )
    skipped = {item.variable: item.skipped for item in account.import_config()}
    assert "shell code" in skipped["GATEWAY_API_KEY"] and "shell code" in skipped["AC_FLASH_MODEL"]
    assert (skipped["AC_MODEL"], skipped["OTHER_API_KEY"]) == ("Already set.", "No installed backend has a use for it.")
    assert (stored_key("acme"), (inside.repo / "ran").exists()) == (None, False)
    assert api.load_settings().backends == {"acme": {"model": "mine"}}


def test_a_key_is_not_imported_for_another_provider(inside):
    inside.configure('backends.acme.base_url = "http://localhost:1"')
    old_config(inside)
    assert "another provider" in account.import_config()[0].skipped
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
    assert [item for item in account.import_config() if item.skipped] == []
    assert stored_key("gemini") is None  # it would move a subscription to metered billing
    assert [stored_key(name).value for name in keys] == [f"key-of-{name}" for name in keys]
    assert api.load_settings().backends == {
        "deepseek": {"model": "pro", "flash_model": "flash"},
        "antigravity": {"model": "G 3 (High)"},
        "codex": {"model": "x"},
        "opencode": {"model": "openrouter/maker/m:free"},
        "copilot": {"model": "auto"},
    }
