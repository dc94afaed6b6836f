import pexpect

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
