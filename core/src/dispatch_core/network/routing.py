"""Giving one command its proxy, for as long as it runs.

The proxy is a process of its own, so that the supervisor, which forks, has no threads. It begins as a fork that only
waits, and starts the real program when the first connection comes. A command that makes none pays for no start-up.
"""

import gc
import os
import select
import signal
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

import msgspec
from msgspec.structs import replace

from dispatch_core.network import namespace
from dispatch_core.network.hosts import LOCALHOST, WEB_PORTS
from dispatch_core.network.reach import Bridge, Orders, Reach
from dispatch_core.network.variables import through_proxy
from dispatch_core.sandbox import bubblewrap
from dispatch_core.sandbox.enforcers import confine
from dispatch_core.sandbox.policy import Policy
from dispatch_core.support.errors import DispatchError
from dispatch_core.system import descendants
from dispatch_core.system.process import Command

ORDERS_VARIABLE = "DISPATCH_PROXY_ORDERS"  # not an argument, which other users could read
_INNER_PORT = 61808  # above those that Linux hands out, and no server's default

Listeners = tuple[int, dict[int, Bridge]]


def behind_proxy(command: Command, policy: Policy, enforcer: str | None, reach: Reach) -> Command:
    """The command inside the sandbox, with no network but a proxy that starts and ends with it."""
    ports = {host.port for host in reach.hosts if host.port and host.name != LOCALHOST} - set(WEB_PORTS.values())
    command = confine(command, replace(policy, offline=True, open_ports=sorted(ports)), enforcer)
    route = _in_own_network if enforcer == "bubblewrap" else _on_shared_loopback
    return replace(command, companion=partial(route, reach=reach))


@contextmanager
def _in_own_network(command: Command, reach: Reach) -> Iterator[Command]:
    """bubblewrap makes the namespace and says so, and then holds the command back until the sockets listen."""
    bridges, names = namespace.bridges_for(reach.hosts), namespace.local_names()
    port = max([_INNER_PORT, *(bridge.port + 1 for bridge in bridges if 0 <= bridge.port - _INNER_PORT < 100)])
    with ExitStack() as stack:
        (info_out, info_in), (go_out, go_in), (error_out, error_in) = os.pipe(), os.pipe(), os.pipe()
        hosts = os.memfd_create("hosts")
        for descriptor in (info_in, go_out, error_out, hosts):
            stack.callback(os.close, descriptor)
        os.pwrite(hosts, namespace.hosts_file(names, bridges), 0)

        def listen() -> Listeners:
            try:
                addresses = [("127.0.0.1", port), *((bridge.inner_address, bridge.port) for bridge in bridges)]
                sockets = namespace.listen_inside(bubblewrap.sandbox_pid(info_out), addresses)
            except (FileNotFoundError, ProcessLookupError):  # bubblewrap has failed, and says why itself
                raise
            except OSError as error:
                os.write(error_in, str(error).encode())
                raise
            finally:
                os.close(error_in)
                os.close(go_in)
            by_address = zip(addresses[1:], bridges, strict=True)
            return sockets[addresses[0]], {sockets[key]: bridge for key, bridge in by_address if key in sockets}

        with _proxy_process(reach, listen, [info_out, go_in, error_in], command.env):
            options = ["--info-fd", str(info_in), "--block-fd", str(go_out)]
            if namespace.HOSTS_FILE.exists():
                options += ["--ro-bind-data", str(hosts), os.path.realpath(namespace.HOSTS_FILE)]
            for path in namespace.unix_sockets_for(reach.hosts):
                options += ["--ro-bind-try", path, os.path.realpath(path)]
            # A name that is bridged needs no proxy, so only a pattern of the user's calls for these variables.
            for_runtimes = any(host.is_pattern and host.may_be_private for host in reach.hosts)
            env = through_proxy(command.env, port, names, for_runtimes)
            argv = bubblewrap.with_options(command.argv, options)
            yield replace(command, argv=argv, env=env, pass_fds=(*command.pass_fds, info_in, go_out, hosts))
        if problem := os.read(error_out, 1000).decode():
            raise DispatchError(
                f"The sandbox's network could not be set up ({problem}). Pass --network open to run without it."
            )


@contextmanager
def _on_shared_loopback(command: Command, reach: Reach) -> Iterator[Command]:
    with socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN) as server:
        port, listener = server.getsockname()[1], server.detach()
    with _proxy_process(reach, lambda: (listener, {}), [listener], command.env):
        for_runtimes = any(host.name != LOCALHOST and host.may_be_private for host in reach.hosts)
        yield replace(command, env=through_proxy(command.env, port, namespace.local_names(), for_runtimes))


@contextmanager
def _proxy_process(
    reach: Reach, listen: Callable[[], Listeners], handed_over: Sequence[int], env: dict[str, str]
) -> Iterator[None]:
    """Run the proxy on the sockets that `listen` opens. The files in `handed_over` become that process's alone."""
    lifeline_out, lifeline_in = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            os.setsid()  # out of reach of a Ctrl-C that is meant for an interactive CLI
            _close_all_but([lifeline_out, *handed_over])
            orders = Orders(reach, lifeline_out, *listen())
            _serve_when_needed(orders, env[descendants.MARKER])
        finally:
            os._exit(0)
    for descriptor in (lifeline_out, *handed_over):
        os.close(descriptor)
    descendants.spared.add(pid)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        descendants.spared.discard(pid)
        os.close(lifeline_in)


def _close_all_but(kept: Sequence[int]) -> None:
    """A fork would otherwise hold the session's lock, and the pipes of other commands."""
    gc.disable()  # or an old object might close a number that has since been given to a socket
    first = 3
    for descriptor in sorted(kept):
        os.closerange(first, descriptor)
        first = descriptor + 1
    os.closerange(first, max(map(int, os.listdir("/dev/fd"))) + 1)


def _serve_when_needed(orders: Orders, mark: str) -> None:
    descriptors = [orders.lifeline, orders.listener, *orders.bridges]
    waiting = select.poll()
    for descriptor in descriptors:
        os.set_inheritable(descriptor, True)
        waiting.register(descriptor, select.POLLIN)
    if orders.lifeline not in dict(waiting.poll()):
        env = os.environ | {ORDERS_VARIABLE: msgspec.json.encode(orders, enc_hook=str).decode()}
        os.chdir("/")
        argv = [sys.executable, "-P", "-m", "dispatch_core.network.proxy"]
        os.execve(sys.executable, argv, env | {descendants.MARKER: mark})
