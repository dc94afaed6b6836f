"""Connecting to an allowed host, directly or through the user's own proxy."""

import asyncio
import socket
from asyncio import StreamReader, StreamWriter
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_network
from itertools import chain, zip_longest
from urllib.parse import unquote, urlsplit

from dispatch_core.network.hosts import LOCALHOST, WEB_PORTS, address_in, usable_addresses, with_port

Stream = tuple[StreamReader, StreamWriter]

_SECONDS = 30  # to connect
_HEAD_START = 0.25  # seconds for one address before the next is tried as well
_SOCKS_PORT = 1080


class Refused(Exception):
    """The sandbox does not allow the connection."""


class Unreachable(Exception):
    """The connection is allowed, and failed."""


async def connect(name: str, port: int, may_be_private: bool) -> Stream:
    """The name is resolved once, so the address that was checked is the one that is used."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(name, port, type=socket.SOCK_STREAM)
        addresses = usable_addresses(dict.fromkeys(str(entry[4][0]) for entry in found), may_be_private)
        if not addresses:
            raise Refused("it has a private address")
        return await asyncio.wait_for(_first_to_answer(addresses, port), _SECONDS)
    except OSError as error:
        raise Unreachable(f"{with_port(name, port)} could not be reached: {error or 'no answer'}.") from None


async def _first_to_answer(addresses: list[str], port: int) -> Stream:
    """Take the two families in turn, without waiting long, since one of them may lead nowhere."""
    like_first = [address for address in addresses if (":" in address) == (":" in addresses[0])]
    others = [address for address in addresses if address not in like_first]
    untried = [address for address in chain(*zip_longest(like_first, others)) if address]
    attempts: set[asyncio.Task[Stream]] = set()
    error = OSError()
    try:
        while untried or attempts:
            if untried:
                attempts.add(asyncio.create_task(asyncio.open_connection(untried.pop(0), port)))
            done, attempts = await asyncio.wait(attempts, timeout=_HEAD_START, return_when=asyncio.FIRST_COMPLETED)
            for attempt in done:
                try:
                    return attempt.result()
                except OSError as failure:
                    error = failure
        raise error
    finally:
        for attempt in attempts:
            attempt.cancel()


class UsersProxy:
    """The proxy that one of the user's variables names. It resolves names itself."""

    def __init__(self, url: str) -> None:
        self._url = urlsplit(url if "://" in url else f"http://{url}")
        self._user, self._password = unquote(self._url.username or ""), unquote(self._url.password or "")
        self.speaks_http = self._url.scheme in WEB_PORTS

    def headers(self) -> list[str]:
        token = b64encode(f"{self._user}:{self._password}".encode()).decode()
        return [f"Proxy-Authorization: Basic {token}"] if self._user else []

    async def connect(self) -> Stream:
        url = self._url
        try:
            port = url.port or WEB_PORTS.get(url.scheme, _SOCKS_PORT)
            opening = asyncio.open_connection(url.hostname, port, ssl=url.scheme == "https" or None)
            return await asyncio.wait_for(opening, _SECONDS)
        except (OSError, ValueError) as error:
            raise Unreachable(f"Your proxy {url.hostname} could not be reached: {error or 'no answer'}.") from None

    async def tunnel(self, name: str, port: int) -> Stream:
        reader, writer = await self.connect()
        handshake = self._ask_http if self.speaks_http else self._ask_socks
        try:
            await asyncio.wait_for(handshake(reader, writer, name, port), _SECONDS)
        except (OSError, EOFError) as error:
            writer.close()
            raise Unreachable(f"Your proxy did not connect to {with_port(name, port)}: {error}.") from None
        return reader, writer

    async def _ask_http(self, reader: StreamReader, writer: StreamWriter, name: str, port: int) -> None:
        target = with_port(name, port)
        writer.write("\r\n".join([f"CONNECT {target} HTTP/1.1", f"Host: {target}", *self.headers(), "", ""]).encode())
        status = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").splitlines()[0].partition(" ")[2]
        if not status.startswith("2"):
            raise OSError(status)

    async def _ask_socks(self, reader: StreamReader, writer: StreamWriter, name: str, port: int) -> None:
        """SOCKS 5, as RFC 1928 and RFC 1929 have it."""

        def counted(text: str) -> bytes:
            return bytes([len(text.encode())]) + text.encode()

        writer.write(b"\5\2\0\2" if self._user else b"\5\1\0")
        answer = await reader.readexactly(2)
        if answer[1] == 2:
            writer.write(b"\1" + counted(self._user) + counted(self._password))
            answer = await reader.readexactly(2)
        if answer[1]:
            raise OSError("it did not accept the login")
        writer.write(b"\5\1\0\3" + counted(name) + port.to_bytes(2))
        _, status, _, kind, first_byte = await reader.readexactly(5)
        if status:
            raise OSError(f"SOCKS error {status}")
        await reader.readexactly({1: 3, 4: 15}.get(kind, first_byte) + 2)  # the rest of its address, and its port


def users_proxy_for(settings: Mapping[str, str], name: str, port: int, scheme: str | None) -> UsersProxy | None:
    """The proxy that the user's variables choose for a host. With no scheme, only the web's ports take one."""
    scheme = scheme or next((scheme for scheme, usual in WEB_PORTS.items() if usual == port), None)
    url = settings.get(f"{scheme}_proxy") or settings.get("all_proxy")
    is_local = name == LOCALHOST or bool((address := address_in(name)) and address.is_loopback)
    exceptions = settings.get("no_proxy", "").lower().replace(",", " ").split()
    if not (scheme and url) or is_local or any(_excepts(entry, name, port) for entry in exceptions):
        return None
    return UsersProxy(url)


def _excepts(entry: str, name: str, port: int) -> bool:
    """Whether an entry of NO_PROXY covers a host: `*`, a range of addresses, or a domain, with or without a port."""
    if address := address_in(name):
        with suppress(ValueError):
            return address in ip_network(entry, strict=False)
    domain = entry.removesuffix(f":{port}").lstrip("*.").strip("[]")
    return entry == "*" or name == domain or name.endswith(f".{domain}")
