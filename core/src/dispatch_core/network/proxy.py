"""The proxy's program. It takes CONNECT and plain HTTP requests, and serves the bridges. It never opens TLS."""

import asyncio
import os
import resource
import socket
from asyncio import StreamReader, StreamWriter
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from dispatch_core.network import outbound
from dispatch_core.network.hosts import HostRule, parse_host, with_port
from dispatch_core.network.outbound import Refused, Stream
from dispatch_core.network.reach import ORDERS_VARIABLE, Bridge, Orders, Reach
from dispatch_core.network.socket_table import is_another_users
from dispatch_core.support.errors import DispatchError

_CHUNK = 1 << 16
_HEAD_END = b"\r\n\r\n"
_FOR_THIS_HOP = (b"proxy-authorization", b"proxy-connection", b"keep-alive", b"connection", b"host")


class Proxy:
    def __init__(self, reach: Reach, checks_user: bool) -> None:
        self._reach = reach
        self._checks_user = checks_user
        self._refused: set[str] = set()
        self._learning = asyncio.Lock()

    async def serve_request(self, reader: StreamReader, writer: StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError):
            try:
                if self._checks_user and _is_another_users(writer):
                    raise Refused("This proxy belongs to another user.")
                await self._answer(reader, writer)
            except Refused as refusal:
                await _reply(reader, writer, "403 Forbidden", str(refusal))
            except outbound.Unreachable as error:
                await _reply(reader, writer, "502 Bad Gateway", str(error))
            except (ValueError, DispatchError, asyncio.LimitOverrunError):
                await _reply(reader, writer, "400 Bad Request", "This is the proxy of dispatch's sandbox.")

    async def serve_bridge(self, bridge: Bridge, reader: StreamReader, writer: StreamWriter) -> None:
        with closing(writer), suppress(OSError, Refused, outbound.Unreachable):
            proxy = outbound.users_proxy_for(self._reach.users_proxy, bridge.name, bridge.port, None)
            await _relay((reader, writer), await self._open(bridge.name, bridge.port, proxy))

    async def _answer(self, reader: StreamReader, writer: StreamWriter) -> None:
        first_line, *headers = (await reader.readuntil(_HEAD_END)).removesuffix(_HEAD_END).split(b"\r\n")
        method, target, version = first_line.decode("latin-1").split(" ")
        is_tunnel = method == "CONNECT"
        host = parse_host(target)
        if host.is_pattern or not host.port or not (is_tunnel or target.lower().startswith("http://")):
            raise ValueError
        proxy = outbound.users_proxy_for(
            self._reach.users_proxy, host.name, host.port, "https" if is_tunnel else "http"
        )
        if is_tunnel:
            server = await self._open(host.name, host.port, proxy)
            writer.write(b"HTTP/1.1 200 Connection established" + _HEAD_END)
            await _relay((reader, writer), server)
            return

        # Many proxies open tunnels only to port 443, so a plain request is passed on as one.
        forwarder = proxy if proxy and proxy.speaks_http else None
        server = await self._open(host.name, host.port, proxy, tunnel=not forwarder)
        url = urlsplit(target)
        authority, path = url.netloc.rpartition("@")[2], (url.path or "/") + (f"?{url.query}" if url.query else "")
        lines = [f"{method} {f'http://{authority}' if forwarder else ''}{path} {version}", f"Host: {authority}"]
        lines += forwarder.headers() if forwarder else []
        server[1].write(_for_next_hop([line.encode("latin-1") for line in lines], headers))
        await _relay((reader, writer), server, is_plain_http=True)

    async def _open(self, name: str, port: int, proxy: outbound.UsersProxy | None, tunnel: bool = True) -> Stream:
        is_telemetry = any(host.covers(name, port) for host in self._reach.telemetry)
        rules = [host for host in self._reach.hosts if host.covers(name, port)]
        if not (rules or is_telemetry):
            rules = await self._registries_covering(name, port)
        try:
            if not rules:
                raise Refused("it is not among the allowed hosts")
            if proxy:
                return await (proxy.tunnel(name, port) if tunnel else proxy.connect())
            return await outbound.connect(name, port, any(rule.may_be_private for rule in rules))
        except Refused as reason:
            host = with_port(name, port)
            if not (is_telemetry or host in self._refused):
                self._refused.add(host)
                self._reach.note_refusal(host)
            raise Refused(f"dispatch's sandbox refused {host}: {reason}. --allow-host {host} allows it.") from None

    async def _registries_covering(self, name: str, port: int) -> list[HostRule]:
        from dispatch_core.network.registries import registries_covering

        async with self._learning:
            return await asyncio.to_thread(registries_covering, self._reach, name, port)


def _is_another_users(client: StreamWriter) -> bool:
    """Another user must not borrow the login for a company's proxy."""
    return is_another_users(client.get_extra_info("peername")[1], client.get_extra_info("sockname")[1])


def _for_next_hop(start: list[bytes], headers: list[bytes]) -> bytes:
    """A message's head, changed so that the connection ends with it. The next request may be for another host."""
    names = [header.partition(b":")[0].strip().lower() for header in headers]
    kept = [header for name, header in zip(names, headers, strict=True) if name not in _FOR_THIS_HOP]
    connection = b"Connection: upgrade" if b"upgrade" in names else b"Connection: close"
    return b"\r\n".join([*start, *kept, connection]) + _HEAD_END


async def _reply(reader: StreamReader, writer: StreamWriter, status: str, text: str) -> None:
    body = f"{text}\n".encode()
    head = f"HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {len(body)}\r\nConnection: close"
    writer.write(head.encode() + _HEAD_END + body)
    writer.write_eof()
    while await reader.read(_CHUNK):  # closing on an unread upload would cost the client this reply
        pass


async def _relay(client: Stream, server: Stream, is_plain_http: bool = False) -> None:
    async def answers() -> None:
        while is_plain_http:
            head = await server[0].readuntil(_HEAD_END)
            status, *headers = head.removesuffix(_HEAD_END).split(b"\r\n")
            is_interim = status.partition(b" ")[2].startswith((b"100", b"102", b"103"))
            client[1].write(head if is_interim else _for_next_hop([status], headers))
            if not is_interim:
                break
        await _copy(server[0], client[1])

    with closing(server[1]):
        await asyncio.gather(_copy(client[0], server[1]), answers())


async def _copy(reader: StreamReader, writer: StreamWriter) -> None:
    while data := await reader.read(_CHUNK):
        writer.write(data)
        await writer.drain()
    if writer.can_write_eof():
        writer.write_eof()
    else:
        writer.close()


async def _serve(orders: Orders) -> None:
    proxy = Proxy(orders.reach, orders.checks_user)
    handlers = {number: partial(proxy.serve_bridge, bridge) for number, bridge in orders.bridges.items()}
    for number, handler in {orders.listener: partial(proxy.serve_request), **handlers}.items():
        await asyncio.start_server(handler, sock=socket.socket(fileno=number), backlog=socket.SOMAXCONN)
    asyncio.get_running_loop().add_reader(0, os._exit, 0)  # its input ends when the supervisor does
    await asyncio.Event().wait()


if __name__ == "__main__":
    with suppress(ValueError, OSError):  # an install opens hundreds of connections, and each takes two files here
        resource.setrlimit(resource.RLIMIT_NOFILE, (10_000, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    orders = msgspec.json.decode(os.environ.pop(ORDERS_VARIABLE), type=Orders, dec_hook=lambda _, text: Path(text))
    asyncio.run(_serve(orders))
