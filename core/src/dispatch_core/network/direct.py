"""Which connections a command may make past its proxy, where it shares the machine's network."""

import errno
import os
import re
import socket
from contextlib import suppress
from functools import cache
from glob import glob
from pathlib import Path

from dispatch_core.network.hosts import LOCALHOST, HostRule, plain_name, usable_addresses
from dispatch_core.network.namespace import unix_sockets_for
from dispatch_core.network.reach import Reach
from dispatch_core.network.socket_table import tcp_sockets
from dispatch_core.sandbox.guard import Destination
from dispatch_core.sandbox.policy import Policy

_NAME_SERVICE = 53


class DirectConnections:
    """Allows what a network of its own would: the command's own servers, and the hosts that are named."""

    def __init__(self, reach: Reach, policy: Policy) -> None:
        self._reach = reach
        self._policy = policy
        # By port: a link in /proc to the server's socket, and that link's text.
        self._own_servers: dict[int, tuple[str, str]] = {}
        self._addresses_of = cache(_addresses_of)

    def objection(self, destination: Destination) -> int | None:
        """Return the error that the command would meet in a network of its own, or None if it may connect."""
        if isinstance(destination, Path):
            return None if self._may_open(destination) else errno.ENOENT
        address, port = destination
        if any(self._is_at(host, address) for host in self._reach.hosts if port in host.ports):
            return None
        if port == _NAME_SERVICE and address in _name_servers():  # or a host that is named could not be found
            return None
        if not _is_this_machine(address):
            return errno.ENETUNREACH
        if self._is_anothers(port):
            self._reach.note_refusal(f"{LOCALHOST}:{port}")
            return errno.ECONNREFUSED
        return None

    def _may_open(self, path: Path) -> bool:
        lent = map(os.path.realpath, unix_sockets_for(self._reach.hosts))
        return self._policy.access_to(path) != "hidden" or path.is_relative_to("/dev") or str(path) in lent

    def _is_at(self, host: HostRule, address: str) -> bool:
        if host.name == LOCALHOST:
            return plain_name(address) == LOCALHOST
        return not host.is_pattern and address in usable_addresses(self._addresses_of(host.name), host.may_be_private)

    def _is_anothers(self, port: int) -> bool:
        """Say whether a server listens there that neither the supervisor nor a process below it holds."""
        if (known := self._own_servers.get(port)) and _text_of(known[0]) == known[1]:
            return False  # which spares a read of the kernel's whole table
        if not (listeners := _listeners_on(port)):
            return False
        own = {_text_of(link): link for link in _own_open_files()}
        if (others := listeners - own.keys()) and others & _listeners_on(port):  # unless it has just closed
            return True
        for text in listeners & own.keys():
            self._own_servers[port] = (own[text], text)
        return False


def _listeners_on(port: int) -> set[str]:
    """The listening sockets, as the links in /proc name them."""
    return {f"socket:[{one.inode}]" for one in tcp_sockets(only_listening=True) if one.port == port}


def _own_open_files() -> list[str]:
    """The links in /proc to all that this process and its descendants have open."""
    import psutil

    process = psutil.Process()
    return [link for one in (process, *process.children(recursive=True)) for link in glob(f"/proc/{one.pid}/fd/*")]


def _text_of(link: str) -> str:
    try:
        return os.readlink(link)
    except OSError:
        return ""


def _addresses_of(name: str) -> set[str]:
    with suppress(OSError):
        return {str(found[4][0]) for found in socket.getaddrinfo(name, None)}
    return set()


def _name_servers() -> list[str]:
    with suppress(OSError):
        return re.findall(r"(?m)^nameserver\s+([^\s%]+)", Path("/etc/resolv.conf").read_text(errors="replace"))
    return []


def _is_this_machine(address: str) -> bool:
    """Only an address of this machine can be bound."""
    with suppress(OSError), socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as trial:
        trial.bind((address, 0))
        return True
    return False
