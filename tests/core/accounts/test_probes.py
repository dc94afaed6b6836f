"""doctor, balance and models."""

import json
import socket
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pexpect
import psutil
import pytest

from dispatch_core import account, api
from harness.machine import eventually

KEY = "sk-acme-0123456789abcdef"


@pytest.fixture
def provider(machine):
    """Answers `acme` with the returned dictionary, in which KEY stands for the key that it received."""
    reply = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(reply, default=str).replace("KEY", self.headers["Authorization"]).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        machine.env["DISPATCH_ACME_BASE_URL"] = f"http://127.0.0.1:{server.server_port}"
        yield reply
        server.shutdown()


@pytest.fixture(autouse=True)
def stored_keys(machine):
    machine.write({"keys/keys.toml": f'[acme]\nkey = "{KEY}"\n[acme2]\nkey = "{KEY}"\n'}, machine.state)


def test_doctor_gives_each_version_login_and_fix(machine):
    machine.write({"keys/keys.toml": f'[acme]\nkey = "{KEY}"\n'}, machine.state)
    ready = machine.json("doctor", "ac")
    assert ready["ok"]
    assert [check["name"] for check in ready["checks"]] == ["git", "sandbox", "config", "keys", "state", "history"]

    done = machine.dispatch("doctor", "acme", "acme2", "wreck")
    assert done.returncode == 1
    no_hosts = "it names no hosts, so its network stays open"
    for expected in (
        f"acme         signed in        version 1.2.3; {machine.state}/keys/keys.toml; {no_hosts}\n",
        f"acme2        not signed in    version 1.2.3; {no_hosts}\n{'':30}Next: acme-cli login\n",
        "wreck        broken           The wreck backend's plugin is broken",
    ):
        assert expected in done.stdout


def test_doctor_names_an_old_git_a_missing_sandbox_and_a_broken_config(machine):
    machine.write({"old/git": "#!/bin/sh\necho git version 2.9.5\n"}, machine.home)
    (machine.home / "old/git").chmod(0o755)
    machine.configure("retrys = 1")
    env = {"PATH": f"{machine.home}/old:{machine.env['PATH']}", "DISPATCH_SANDBOX_ENFORCER": "cardboard"}
    found = machine.json("doctor", env=env)
    assert not any([found["ok"], *(check["ok"] for check in found["checks"][:3])])
    for check, advice in zip(found["checks"][:3], ("Install git 2.38", "or unset it", "'retries'"), strict=True):
        assert advice in check["detail"]


def test_doctor_live_sends_a_prompt_that_a_login_check_cannot_replace(machine):
    done = machine.dispatch("doctor", "acme", "--live")
    assert (done.returncode, "answered" in done.stdout, ": OK" in done.stdout) == (0, True, True)

    found = machine.json("doctor", "acme", "--live", env={"ACME_DOWN": "1"})
    assert (found["backends"][0]["state"], found["live"][0]["ok"], found["ok"]) == ("yes", False, False)
    record = machine.json("show", found["live"][0]["session"])
    assert (record["outcome"], record["sandbox"]["mode"]) == ("worker_failed", "read-only")
    assert record["workspace"] != str(machine.repo)


@pytest.mark.parametrize("fault", ["raise", "exit", "nonsense"])
def test_a_plugin_that_goes_wrong_hides_no_other_and_shows_no_key(inside, fault):
    inside.configure(f'backends.acme.fault = "{fault}"')
    found = account.logins(["acme", "acme2"])
    assert [login.state for login in found] == ["broken", "yes"]
    (balance,) = account.balances(["acme"])
    assert "plugin is broken" in balance.unknown
    with pytest.raises(api.DispatchError, match="plugin is broken") as refusal:
        account.models("acme")
    assert KEY not in f"{found} {balance} {refusal.value}"


def test_a_probe_that_hangs_does_not_delay_the_others(machine, terminal):
    machine.configure('backends.acme.fault = "hang"')
    child = terminal("auth", "status", "acme", "acme2", "--timeout", "3600")
    child.expect("acme2 .*signed in")
    assert child.isalive()


@pytest.mark.parametrize("fault", ["hang", "slow-cli"])
def test_no_answer_in_time_is_not_a_no(machine, fault):
    machine.configure(f'backends.acme.fault = "{fault}"')
    (login,) = machine.json("auth", "status", "acme", "--timeout", "0.2")
    assert (login["state"], "no answer in" in login["detail"]) == ("unknown", True)
    eventually(lambda: not machine.processes())


def test_ctrl_c_leaves_no_probe_behind(machine, terminal):
    machine.configure('backends.acme.fault = "slow-cli"')
    child = terminal("balance", "acme", "--timeout", "3600")
    eventually((machine.home / "pid").exists)
    probe = psutil.Process(int((machine.home / "pid").read_text()))
    try:
        child.sendintr()
        child.expect(pexpect.EOF)
        eventually(lambda: not machine.processes(), seconds=10)
    finally:
        if probe.is_running():
            probe.kill()


def test_balance_shows_money_bars_resets_and_age(machine, provider):
    now = datetime.now(UTC)
    provider |= {
        "money": [{"label": "credit of KEY", "amount": 1234.5, "currency": "CNY"}],
        "windows": [
            {"label": "weekly", "used_percent": 25, "resets_at": now + timedelta(days=3, hours=5)},
            {"label": "5 hours\x1b[2J", "used_percent": 130, "resets_at": now - timedelta(hours=1)},
            {"label": "chat", "used_percent": None},
        ],
        "as_of": now - timedelta(days=4, hours=1),
    }
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = {"DISPATCH_ACME2_BASE_URL": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        for backend in ("acme", "acme2"):
            machine.dispatch("auth", "set", backend, stdin=KEY, env=env)
        text = machine.dispatch("balance", "acme", "acme2", env=env).stdout
    for expected in (
        "credit of [redacted] 1,234.50 CNY", "█████░░░░░░░░░░░░░░░  25% used, resets", "(in 3d)",
        "█" * 20 + " 130% used, but it has reset since", "share used not reported", "4d ago",
        "acme2        could not check  no answer from the provider",
    ):  # fmt: skip
        assert expected in text
    assert "\x1b" not in text
    (found,) = machine.json("balance", "acme")
    assert found["money"] == [{"label": "credit of [redacted]", "amount": 1234.5, "currency": "CNY"}]


def test_models_come_from_the_cli(machine):
    machine.configure('workers.quick = "acme:small"')
    assert machine.dispatch("models", "ac").stdout == "small\nlarge\n"
    assert machine.json("models", "quick") == ["small", "large"]
    (machine.home / "bin/acme-cli").unlink()
    missing = machine.dispatch("models", "acme")
    assert (missing.returncode, "Install it with" in missing.stderr) == (2, True)


def test_with_no_names_all_backends_and_distinct_workers_are_asked(inside, monkeypatch):
    monkeypatch.setattr("dispatch_core.accounts.probing.backend_names", lambda: ["acme", "wreck"])
    inside.configure(
        '[workers]\nquick = {backend = "acme", model = "m"}\nown = {backend = "acme", executable = "none"}'
    )
    found = account.doctor()
    assert [(login.backend, login.state) for login in found.backends] == [
        ("acme", "yes"), ("wreck", "broken"), ("own", "no_cli"),
    ]  # fmt: skip
    assert not found.ok
    monkeypatch.setattr("dispatch_core.accounts.probing.backend_names", lambda: ["acme"])
    assert account.doctor().ok


def test_a_misspelt_backend_is_refused(inside):
    with pytest.raises(api.DispatchError, match="Did you mean 'acme'"):
        account.balances(["acmee"])


def test_a_worker_may_be_named_with_its_model(inside):
    inside.configure("workers.quick = 'acme:small'")
    found = account.logins(["ac:foreign", "quick:large"])
    assert [(login.backend, "provider" in login.detail) for login in found] == [
        ("acme:foreign", True),
        ("quick:large", False),
    ]
