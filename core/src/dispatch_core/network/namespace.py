"""Listening inside a command's own network namespace, from outside it. For Linux."""

import ctypes
import fcntl
import os
import socket
import struct
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from dispatch_core.network.hosts import LOCALHOST, HostRule, address_in
from dispatch_core.network.reach import Bridge

HOSTS_FILE = Path("/etc/hosts")

_MOST_BRIDGES = 200  # one message carries at most 253 open files
_NS_GET_USERNS = 0xB701
_SIOCSIFADDR = 0x8916
_IP_FREEBIND, _IPV6_FREEBIND = 15, 78
# Database clients look here for their server before they try its port.
_SOCKET_FOLDERS = ("/tmp", "/var/run/postgresql", "/var/run/mysqld", "/var/lib/mysql")
_SOCKET_NAMES = {3306: ("mysql.sock", "mysqld.sock")}


def bridges_for(hosts: Sequence[HostRule]) -> list[Bridge]:
    """An address keeps its number inside the sandbox, and a name gets one of its own on loopback."""
    bridges: dict[tuple[str, int], Bridge] = {}
    numbers: dict[str, int] = {}
    for host in hosts:
        if host.name == LOCALHOST:
            inner = ["127.0.0.1", "::1"]
        elif address := address_in(host.name):
            inner = [host.name] if address.version == 4 else []
        elif host.is_pattern:
            inner = []
        else:
            inner = [f"127.77.0.{numbers.setdefault(host.name, len(numbers) + 1)}"]
        bridges |= {(each, port): Bridge(each, host.name, port) for each in inner for port in host.ports}
    return list(bridges.values())[:_MOST_BRIDGES]


def unix_sockets_for(hosts: Sequence[HostRule]) -> list[str]:
    """The Unix sockets that belong to the servers on the bridged ports of localhost."""
    ports = [port for host in hosts if host.name == LOCALHOST for port in host.ports]
    names = [name for port in ports for name in (f".s.PGSQL.{port}", *_SOCKET_NAMES.get(port, ()))]
    paths = (Path(folder, name) for folder in _SOCKET_FOLDERS for name in names)
    return [str(path) for path in paths if os.path.exists(path)]


def local_names() -> dict[str, str]:
    """The names that mean this machine, each with an address that it has inside the namespace too."""
    names = {socket.gethostname(): "127.0.0.1"}
    with suppress(OSError), HOSTS_FILE.open(errors="replace") as file:
        for line in file.read(1 << 14).splitlines():  # a longer one is a list of blocked advertisers
            address, *aliases = line.partition("#")[0].split() or [""]
            if address.startswith("127.") or address == "::1":
                names = dict.fromkeys(aliases, address) | names
    return {name: address for name, address in names.items() if name != LOCALHOST}


def hosts_file(names: dict[str, str], bridges: Sequence[Bridge]) -> bytes:
    """What /etc/hosts holds inside the namespace, where no name server answers."""
    bridged = {bridge.name: bridge.inner_address for bridge in bridges if bridge.name != LOCALHOST}
    lines = [f"{address} {name}\n" for name, address in (names | bridged).items() if name != address]
    return "".join([f"127.0.0.1 {LOCALHOST}\n::1 {LOCALHOST}\n", *lines]).encode()


def listen_inside(pid: int, addresses: Sequence[tuple[str, int]]) -> dict[tuple[str, int], int]:
    """Open a listening socket at each address in the network of that process, and return their numbers.

    A socket stays in the network that it was made in. No process can come back from there, so a child makes them.
    """
    has_ipv6 = os.path.exists("/proc/net/if_inet6") and bool(Path("/proc/net/if_inet6").read_text())
    addresses = [address for address in addresses if has_ipv6 or ":" not in address[0]]
    network = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
    ours, childs = socket.socketpair()
    if (child := os.fork()) == 0:
        try:
            _enter(network)
            listeners = [_listener(number, *address) for number, address in enumerate(addresses)]
            socket.send_fds(childs, [b"."], [listener.fileno() for listener in listeners])
        except OSError as error:
            childs.send(str(error).encode())
        finally:
            os._exit(0)
    childs.close()
    os.close(network)
    with ours:
        message, descriptors, _, _ = socket.recv_fds(ours, 1000, len(addresses))
    os.waitpid(child, 0)
    if not descriptors:
        raise OSError(message.decode())
    return dict(zip(addresses, descriptors, strict=True))


def _enter(network: int) -> None:
    setns = ctypes.CDLL(None, use_errno=True).setns
    owner = fcntl.ioctl(network, _NS_GET_USERNS)
    is_ours = os.path.samestat(os.fstat(owner), os.stat("/proc/self/ns/user"))
    for namespace in [network] if is_ours else [owner, network]:
        if setns(namespace, 0):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _listener(number: int, address: str, port: int) -> socket.socket:
    """bubblewrap may not have raised the loopback interface yet, so the address need not exist."""
    if ":" in address:
        listener = socket.socket(socket.AF_INET6)
        listener.setsockopt(socket.IPPROTO_IPV6, _IPV6_FREEBIND, 1)
    else:
        listener = socket.socket()
        listener.setsockopt(socket.IPPROTO_IP, _IP_FREEBIND, 1)
        if not address.startswith("127."):
            request = struct.pack("16sH2x4s16x", f"lo:{number}".encode(), socket.AF_INET, socket.inet_aton(address))
            fcntl.ioctl(listener, _SIOCSIFADDR, request)
    listener.bind((address, port))
    listener.listen(socket.SOMAXCONN)
    return listener
