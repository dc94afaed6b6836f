"""What Linux can show of the macOS code: the text of the profile, and how orphans are found."""

import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from dispatch_core.network.hosts import parse_host
from dispatch_core.network.reach import Reach
from dispatch_core.network.routing import behind_proxy
from dispatch_core.network.socket_table import is_another_users
from dispatch_core.sandbox import enforcers, seatbelt
from dispatch_core.sandbox.policy import Policy, hiding_secrets
from dispatch_core.support.errors import DispatchError
from dispatch_core.system.process import Command

USER_TEMPORARY = "/private/var/folders/ab/cd/T"


@pytest.fixture(autouse=True)
def user_temporary_folder(monkeypatch):
    monkeypatch.setattr("os.confstr", {65537: f"{USER_TEMPORARY}/"}.get)


def profile(policy, cwd=None):
    """Its lines, with each parameter replaced by its value."""
    argv = seatbelt.confine(Command(argv=["worker"], env={}, cwd=cwd), policy).argv
    text = argv[argv.index("-p") + 1]
    assert "/state" not in text
    for name, _, value in (word.partition("=") for word in argv[2 : argv.index("-p") : 2]):
        text = text.replace(f'(param "{name}")', value)
    return text.splitlines()


def test_deeper_rules_come_later_and_paths_only_in_parameters():
    lines = profile(Policy({Path("/"): "read", Path('/state/work/"1"'): "write", Path("/state/work"): "hidden"}))
    hide = lines.index("(deny file-read-data file-write* (subpath /state/work))")
    assert hide < lines.index('(allow file-read-data file-write* (subpath /state/work/"1"))')
    assert not [line for line in lines if "no-sandbox" in line]


def test_the_users_servers_are_closed_but_for_those_that_are_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as users, socket.create_server(("127.0.0.1", 0)) as named:
        ports = [server.getsockname()[1] for server in (users, named)]
        hosts = [parse_host(f"localhost:{ports[1]}")]
        reach = Reach(hosts=hosts, checkout=tmp_path, answers=tmp_path, refusals=tmp_path)
        command = behind_proxy(Command(argv=["worker"], env={}), Policy({Path("/work"): "write"}), "seatbelt", reach)
    lines = command.argv[command.argv.index("-p") + 1].splitlines()
    closing = [f'(deny network-outbound (remote ip "localhost:{port}"))' for port in ports]
    assert lines.index(closing[0]) > lines.index('(allow network-outbound (remote ip "localhost:*"))')
    assert closing[1] not in lines

    lines = profile(Policy({Path("/work"): "write", Path("/usr"): "read"}, offline=True))
    opened = [line for line in lines[lines.index("(deny network-outbound (remote unix-socket))") :] if "unix" in line]
    assert "/work" in opened[1]
    assert not [line for line in opened if "/usr" in line or USER_TEMPORARY in line]


def test_the_proxy_takes_a_client_for_the_users_only_if_one_of_their_processes_holds_it(monkeypatch):
    monkeypatch.setattr("dispatch_core.network.socket_table.sys", SimpleNamespace(platform="darwin"))
    with socket.create_server(("127.0.0.1", 0)) as proxy, socket.create_connection(proxy.getsockname()) as client:
        ports = client.getsockname()[1], proxy.getsockname()[1]
        assert not is_another_users(*ports)
        monkeypatch.setattr("psutil.pids", list)  # as macOS shows no other user's sockets
        assert is_another_users(*ports)


def test_the_users_temporary_folder_is_writable_but_not_a_checkout_in_it():
    checkout = f"{USER_TEMPORARY}/checkout"
    assert profile(Policy({Path(checkout): "read"}))[-2:] == [
        f"(allow file-read-data file-write* (subpath {USER_TEMPORARY}))",
        f"(allow file-read-data (subpath {checkout})) (deny file-write* (subpath {checkout}))",
    ]


def test_the_folders_above_the_workspace_can_be_opened_though_they_are_hidden():
    lines = profile(Policy({Path("/state"): "hidden", Path("/state/work/1"): "write"}), Path("/state/work/1"))
    assert lines[-3:] == [f"(allow file-read-data (literal {path}))" for path in ("/state/work", "/state", "/")]


def test_the_keychain_is_closed_unless_a_backend_needs_it(inside):
    inside.write({"Library/Keychains/login.keychain-db": ""}, inside.home)
    closed = {
        f"(deny file-read-data file-write* (subpath {inside.home}/Library/Keychains))",
        '(deny mach-lookup (global-name "com.apple.secd"))',
    }
    assert closed <= set(profile(hiding_secrets([]).granting("read", [inside.home])))
    lines = profile(hiding_secrets([]).with_keychain().granting("read", [inside.home]))
    assert not closed & set(lines)


def test_a_sandbox_around_dispatch_is_named_as_the_cause(tmp_path, monkeypatch):
    program = tmp_path / "sandbox-exec"
    program.write_text("#!/bin/sh\necho 'sandbox-exec: sandbox_apply: Operation not permitted' >&2; exit 71")
    program.chmod(0o755)
    monkeypatch.setattr(seatbelt, "_PROGRAM", str(program))
    monkeypatch.setattr(enforcers, "_AVAILABLE", ("seatbelt",))
    monkeypatch.setattr("sys.platform", "darwin")
    monkeypatch.delenv("DISPATCH_SANDBOX_ENFORCER", raising=False)
    with pytest.raises(DispatchError, match=r"itself inside a sandbox.*Run dispatch outside"):
        enforcers.choose_enforcer()
    program.write_text("#!/bin/sh\n")
    assert enforcers.choose_enforcer() == "seatbelt"


AS_ON_MACOS = """
import os, sys
import psutil
from dispatch_core.system.descendants import MARKER
from dispatch_core.system.process import Command, run_contained
sys.platform = "darwin"
script = "env -i /bin/sleep 60 > /dev/null & echo $!; sleep 0.1"
command = Command(argv=["/bin/sh", "-c", script], env={MARKER: os.urandom(8).hex()})
run_contained(command, lambda _, chunk: os.write(1, chunk), lambda: False)
"""


def test_an_orphan_with_no_environment_is_ended_and_a_bystander_is_not(machine):
    with subprocess.Popen(["sleep", "60"]) as bystander:
        orphan = int(machine.execute([sys.executable, "-c", AS_ON_MACOS]).stdout)
        survived = bystander.poll() is None
        bystander.kill()
    assert survived
    assert orphan not in [
        process.pid for process in psutil.process_iter(["status"]) if process.info["status"] != psutil.STATUS_ZOMBIE
    ]


def test_a_tool_that_starts_a_sandbox_of_its_own_gets_a_remedy(machine):
    record = machine.run("touch x", "--verify", "echo 'sandbox-exec: sandbox_apply: Operation not permitted'; false")
    assert any("--disable-sandbox" in warning for warning in record["warnings"])
