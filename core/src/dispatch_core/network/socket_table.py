"""The TCP sockets of this machine."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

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


def users_ports() -> set[int]:
    """The ports on which the user's processes listen. On macOS only root may ask for all at once."""
    import psutil

    ports: set[int] = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            ports.update(one.laddr.port for one in process.net_connections("tcp") if one.status == psutil.CONN_LISTEN)
    return ports
