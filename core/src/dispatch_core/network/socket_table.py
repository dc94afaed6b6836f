"""The TCP sockets of this machine, as Linux lists them. Elsewhere the list is empty."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

_LISTENING = "0A"


class Socket(NamedTuple):
    port: int
    other_port: int
    is_listening: bool
    user: int
    inode: int


def tcp_sockets() -> Iterator[Socket]:
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(FileNotFoundError), open(table) as file:
            for line in file.readlines()[1:]:
                _, own_end, other_end, state, _, _, _, user, _, inode, *_ = line.split()
                yield Socket(int(own_end[-4:], 16), int(other_end[-4:], 16), state == _LISTENING, int(user), int(inode))
