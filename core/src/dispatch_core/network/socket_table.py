"""The TCP sockets of this machine."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

_LISTENING = "0A"


class Socket(NamedTuple):
    port: int
    other_port: int
    user: int
    inode: int


def tcp_sockets(*, only_listening: bool = False) -> Iterator[Socket]:
    """The sockets as Linux lists them, with those that listen first in each table. Elsewhere there are none."""
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(FileNotFoundError), open(table) as file:
            for line in islice(file, 1, None):
                _, own_end, other_end, state, _, _, _, user, _, inode, *_ = line.split()
                if only_listening and state != _LISTENING:
                    break
                yield Socket(int(own_end[-4:], 16), int(other_end[-4:], 16), int(user), int(inode))


def is_another_users(port: int, other_port: int) -> bool:
    """Say whether another user holds the end at `port` of a connection on loopback."""
    if sys.platform == "darwin":
        return not any(one.laddr.port == port and one.raddr and one.raddr.port == other_port for one in _users_own())
    ends = (one for one in tcp_sockets() if (one.port, one.other_port) == (port, other_port))
    return any(one.inode and one.user != os.geteuid() for one in ends)


def users_ports() -> set[int]:
    """The ports on which the user's processes listen."""
    return {one.laddr.port for one in _users_own() if one.status == "LISTEN"}


def _users_own() -> Iterator[Any]:
    """The sockets of the user's processes, the newest first. On macOS only root may ask for all at once."""
    import psutil

    for pid in reversed(psutil.pids()):
        with suppress(psutil.Error, OSError):
            yield from (one for one in psutil.Process(pid).net_connections("tcp") if one.laddr)
