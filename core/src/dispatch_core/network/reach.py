"""What one command may reach."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from dispatch_core.network.hosts import HostRule
from dispatch_core.support.files import open_private

ORDERS_VARIABLE = "DISPATCH_PROXY_ORDERS"  # not an argument, which other users could read


class Reach(Struct, kw_only=True):
    hosts: list[HostRule]
    telemetry: list[HostRule] = []  # refused like any other, but never reported
    users_proxy: dict[str, str] = {}  # the user's proxy variables, by their names in small letters
    toolchains: list[str] = []  # those whose tools are asked for their registries, when no other host matches
    is_sure_to_connect: bool = False  # as a worker is, so its proxy starts ahead of need
    checkout: Path  # no program inside it is asked
    answers: Path  # a folder that no command can write, where the session keeps what those tools said
    refusals: Path  # the file that gets a line for each host that is refused

    def note_refusal(self, host: str) -> None:
        with suppress(OSError), open_private(self.refusals, os.O_APPEND) as file:
            file.write(f"{host}\n".encode())


class Bridge(Struct):
    """An address inside the sandbox that leads straight to one outside, for programs that know of no proxy."""

    inner_address: str
    name: str
    port: int


class Orders(Struct):
    """What the proxy's process is started with. The numbers are those of its open files."""

    reach: Reach
    listener: int
    bridges: dict[int, Bridge]
    checks_user: bool = False  # as the machine's other users can connect to the listener

    @property
    def files(self) -> list[int]:
        return [self.listener, *self.bridges]
