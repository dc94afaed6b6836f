"""Giving one command its proxy, for as long as it runs.

The proxy is a program of its own, so that the supervisor, which forks, has no threads. The supervisor opens the
sockets, and starts that program when the first connection comes. A command that makes none pays for no start-up.
"""

import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import msgspec
from msgspec.structs import replace

from dispatch_core.network import namespace
from dispatch_core.network.hosts import LOCALHOST, WEB_PORTS
from dispatch_core.network.reach import ORDERS_VARIABLE, Bridge, Orders, Reach
from dispatch_core.network.variables import through_proxy
from dispatch_core.sandbox import bubblewrap
from dispatch_core.sandbox.enforcers import confine
from dispatch_core.sandbox.policy import Policy
from dispatch_core.support.errors import DispatchError
from dispatch_core.system import descendants
from dispatch_core.system.process import Command, ready_among

_INNER_PORT = 61808  # above those that Linux hands out, and no server's default
_HEAD_START = 0.04  # seconds; a worker that ends before this, as one that cannot start does, needs no proxy


def behind_proxy(command: Command, policy: Policy, enforcer: str | None, reach: Reach) -> Command:
    """The command inside the sandbox, with no network but a proxy that starts and ends with it."""
    proxy = _Proxy(reach, has_own_network=enforcer == "bubblewrap")
    if enforcer == "landlock":
        from dispatch_core.network.direct import DirectConnections
        from dispatch_core.sandbox.guard import Guard

        guard = Guard(policy, DirectConnections(reach, policy).objection)
        return replace(confine(command, policy, enforcer), companions=(guard, proxy))
    if enforcer == "seatbelt":
        policy = _with_ports(policy, reach)
    return replace(confine(command, replace(policy, offline=True), enforcer), companions=(proxy,))


def _with_ports(policy: Policy, reach: Reach) -> Policy:
    """Seatbelt cannot ask about a connection, so its rules name ports."""
    from dispatch_core.network.socket_table import users_ports

    remote = {host.port for host in reach.hosts if host.port and host.name != LOCALHOST} - set(WEB_PORTS.values())
    local = {port for host in reach.hosts if host.name == LOCALHOST for port in host.ports}
    return replace(
        policy,
        open_ports=sorted(remote),
        closed_ports=sorted(users_ports() - local - remote),
        open_sockets=namespace.unix_sockets_for(reach.hosts),
    )


class _Proxy:
    """The `Companion` of a command that is behind the proxy."""

    def __init__(self, reach: Reach, has_own_network: bool) -> None:
        self._reach = reach
        self._has_own_network = has_own_network
        self._orders: Orders | None = None  # until the program has them
        self._program: subprocess.Popen[bytes] | None = None
        self._mark = ""
        self._began = 0.0

    def start(self, command: Command, **streams: Any) -> "subprocess.Popen[bytes]":
        start = _start_in_own_network if self._has_own_network else _start_on_shared_loopback
        process, self._orders = start(command, self._reach, streams)
        self._mark, self._began = command.env[descendants.MARKER], time.monotonic()
        return process

    def waits_on(self) -> list[int]:
        return self._orders.files if self._orders else []

    def attend(self) -> None:
        if not self._orders:
            return
        is_due = self._reach.is_sure_to_connect and time.monotonic() - self._began > _HEAD_START
        if is_due or ready_among(dict.fromkeys(self._orders.files, select.POLLIN), 0):
            self._start_program(self._orders)

    def close(self) -> None:
        self._let_go_of_sockets()
        if self._program:
            with self._program:
                self._program.kill()
            descendants.spared.discard(self._program.pid)

    def _start_program(self, orders: Orders) -> None:
        encoded = msgspec.json.encode(orders, enc_hook=str).decode()
        self._program = subprocess.Popen(
            [sys.executable, "-P", "-m", "dispatch_core.network.proxy"],
            env=os.environ | {ORDERS_VARIABLE: encoded, descendants.MARKER: self._mark},
            cwd="/",
            stdin=subprocess.PIPE,
            pass_fds=orders.files,
            start_new_session=True,  # out of reach of a Ctrl-C that is meant for an interactive CLI
        )
        descendants.spared.add(self._program.pid)
        self._let_go_of_sockets()

    def _let_go_of_sockets(self) -> None:
        for descriptor in self.waits_on():
            os.close(descriptor)
        self._orders = None


Started = tuple["subprocess.Popen[bytes]", Orders | None]


def _start_on_shared_loopback(command: Command, reach: Reach, streams: dict[str, Any]) -> Started:
    for_runtimes = any(host.name != LOCALHOST and host.may_be_private for host in reach.hosts)
    with socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN) as server:
        env = through_proxy(command.env, server.getsockname()[1], namespace.local_names(), for_runtimes)
        # On macOS it takes a search of all processes to tell a client's user, so that is done only to guard a login.
        checks_user = sys.platform == "linux" or bool(reach.users_proxy)
        return replace(command, env=env).start(**streams), Orders(reach, server.detach(), {}, checks_user)


def _start_in_own_network(command: Command, reach: Reach, streams: dict[str, Any]) -> Started:
    bridges, names = namespace.bridges_for(reach.hosts), namespace.local_names()
    port = max([_INNER_PORT, *(bridge.port + 1 for bridge in bridges if 0 <= bridge.port - _INNER_PORT < 100)])
    # A name that is bridged needs no proxy, so only a pattern of the user's calls for these variables.
    for_runtimes = any(host.is_pattern and host.may_be_private for host in reach.hosts)
    command = replace(command, env=through_proxy(command.env, port, names, for_runtimes))
    own_address = ("127.0.0.1", port)
    by_address = {(bridge.inner_address, bridge.port): bridge for bridge in bridges}

    with _held_back(command, reach, namespace.hosts_file(names, bridges), streams) as (process, sandbox):
        if sandbox is None:
            return process, None
        try:
            sockets = namespace.listen_inside(sandbox, [own_address, *by_address])
        except (FileNotFoundError, ProcessLookupError):  # bubblewrap has failed, and says why itself
            return process, None
        except OSError as error:
            os.kill(sandbox, signal.SIGKILL)
            process.communicate()
            raise DispatchError(
                f"The sandbox's network could not be set up ({error}). Pass --network open to run without it."
            ) from None
    served: dict[int, Bridge] = {sockets[at]: bridge for at, bridge in by_address.items() if at in sockets}
    return process, Orders(reach, sockets[own_address], served)


@contextmanager
def _held_back(
    command: Command, reach: Reach, hosts_file: bytes, streams: dict[str, Any]
) -> Iterator[tuple["subprocess.Popen[bytes]", int | None]]:
    """Have bubblewrap make the namespaces, and hold the command back until the block ends.

    Yields bubblewrap's process, and the pid of the sandbox if that was made.
    """
    (info_out, info_in), (go_out, go_in), hosts = os.pipe(), os.pipe(), os.memfd_create("hosts")
    with ExitStack() as ours, ExitStack() as handed_over:
        for descriptor in (info_out, go_in):
            ours.callback(os.close, descriptor)
        for descriptor in (info_in, go_out, hosts):
            handed_over.callback(os.close, descriptor)
        os.pwrite(hosts, hosts_file, 0)
        options = ["--info-fd", str(info_in), "--block-fd", str(go_out)]
        if namespace.HOSTS_FILE.exists():
            options += ["--ro-bind-data", str(hosts), os.path.realpath(namespace.HOSTS_FILE)]
        for path in namespace.unix_sockets_for(reach.hosts):
            options += ["--ro-bind-try", path, os.path.realpath(path)]
        argv = bubblewrap.with_options(command.argv, options)
        process = replace(command, argv=argv, pass_fds=(*command.pass_fds, info_in, go_out, hosts)).start(**streams)
        handed_over.close()
        yield process, bubblewrap.sandbox_pid(info_out)
