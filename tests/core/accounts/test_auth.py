import json
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pexpect
import pytest

from dispatch_core import account, api
from dispatch_core.plugin import BackendSettings
from dispatch_core.settings import keys

KEY = "sk-acme-0123456789abcdef"


def test_a_key_goes_into_the_keyring_and_out_again(machine):
    machine.env["PYTHON_KEYRING_BACKEND"] = "file_keyring.Keyring"
    ring = machine.home / "keyring.json"

    stored = machine.dispatch("auth", "set", "ac", stdin=f"\ufeff{KEY}\r\n")
    assert stored.stdout == "Stored the key of acme in the keyring.\n"
    assert list(json.loads(ring.read_text()).values()) == [KEY]
    assert KEY not in (machine.state / "keys/keys.toml").read_text()
    assert [(login["state"], login["detail"]) for login in machine.json("auth", "status", "acme")] == [
        ("yes", "keyring")
    ]

    (machine.home / "keyring.locked").touch()
    assert "could not check  The keyring did not answer" in machine.dispatch("auth", "status", "acme").stdout
    assert machine.dispatch("auth", "remove", "acme").returncode == 2
    (machine.home / "keyring.locked").unlink()

    assert machine.json("auth", "remove", "acme")["stored_in"] == "keyring"
    assert json.loads(ring.read_text()) == {}
    status = machine.dispatch("auth", "status", "acme")
    assert (status.returncode, "not signed in" in status.stdout, "acme-cli login" in status.stdout) == (1, True, True)


@pytest.mark.parametrize("ring", ["fail", "null"])
def test_without_a_keyring_the_key_goes_into_a_private_file(machine, ring):
    env = {"PYTHON_KEYRING_BACKEND": f"keyring.backends.{ring}.Keyring", "DISPATCH_ACME_API_KEY": "another-key"}
    stored = machine.dispatch("auth", "set", "acme", stdin=KEY, env=env)
    file = machine.state / "keys/keys.toml"
    assert f"{file}, which only you can read, because no keyring works here" in stored.stdout
    assert "DISPATCH_ACME_API_KEY is set, and comes first" in stored.stderr
    assert file.stat().st_mode & 0o777 == 0o600
    assert tomllib.loads(file.read_text()) == {"version": 2, "acme": {"key": KEY, "address": ""}}


def test_a_stored_key_comes_before_the_vendors_variable(inside, monkeypatch):
    monkeypatch.setenv("GATEWAY_API_KEY", "another-key")
    assert account.set_key("acme", KEY).variable is None
    assert api.load_backend("acme").host(BackendSettings()).key.value == KEY
    assert account.remove_key("acme").variable == "GATEWAY_API_KEY"


def test_the_prompt_hides_the_key(machine, terminal):
    child = terminal("auth", "set", "acme")
    child.expect("API key for acme: ")
    child.sendline(KEY)
    child.expect(pexpect.EOF)
    assert KEY not in child.screen.read_text()
    assert KEY in (machine.state / "keys/keys.toml").read_text()


@pytest.mark.parametrize("arguments", [["acme", KEY], ["acme", f"--key={KEY}"], [f"acme={KEY}"]])
def test_a_key_in_an_argument_is_refused_and_not_repeated(machine, arguments):
    done = machine.dispatch("auth", "set", *arguments)
    assert done.returncode == 2
    assert "shell's history" in done.stderr
    assert KEY not in done.stderr


@pytest.mark.parametrize("text", ["", " \n", f"{KEY}\nsecond line", f'"{KEY}"', f"ACME_API_KEY={KEY}", f"{KEY}é"])
def test_what_is_not_a_key_replaces_nothing(inside, text):
    inside.write({"keys/keys.toml": '[acme]\nkey = "the-old-key"\n'}, inside.state)
    with pytest.raises(api.DispatchError, match="nothing was stored") as refusal:
        account.set_key("acme", text)
    assert KEY not in str(refusal.value)
    assert keys.stored_key("acme").value == "the-old-key"


def test_changes_at_once_lose_no_key_and_a_key_outlives_its_plugin(inside):
    names = [f"gone{number}" for number in range(12)]
    inside.write({"keys/keys.toml": "".join(f'[{name}]\nkey = "{KEY}"\n' for name in names)}, inside.state)
    with ThreadPoolExecutor() as pool:
        list(pool.map(account.remove_key, names[1:]))
    assert keys.stored_names() == ["gone0"]
    assert account.remove_key("acme").stored_in is None


@pytest.mark.parametrize(
    ("text", "cause"), [("version = 3", "newer dispatch"), (f'acme = "{KEY}"', "Expected `object`")]
)
def test_a_file_of_keys_that_cannot_be_read_is_left_alone(inside, text, cause):
    inside.write({"keys/keys.toml": text}, inside.state)
    with pytest.raises(api.DispatchError, match=cause) as refusal:
        account.set_key("acme", "a-new-key")
    assert KEY not in str(refusal.value)
    assert (inside.state / "keys/keys.toml").read_text() == text
