"""Hosts as users and plugins write them, and the rule for the addresses that they may lead to."""

import re
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from msgspec import Struct

from dispatch_core.support.errors import DispatchError

LOCALHOST = "localhost"
WEB_PORTS = {"http": 80, "https": 443}

_NAME = r"(\*\.)?[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*"
# Python's `is_private` also takes in the ranges for tests and examples, which VPN clients use for public names.
_PRIVATE_RANGES = (
    "0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24",
    "192.168.0.0/16", "224.0.0.0/3", "::/96", "64:ff9b:1::/48", "fc00::/7", "fe80::/9", "ff00::/8",
)  # fmt: skip


class HostRule(Struct, frozen=True):
    """A host that may be reached."""

    name: str  # "*.example.com" stands for every name below that one
    port: int | None = None  # None stands for the web's two ports
    may_be_private: bool = True  # False unless the user named it

    @property
    def ports(self) -> list[int]:
        return [self.port] if self.port else list(WEB_PORTS.values())

    @property
    def is_pattern(self) -> bool:
        return self.name.startswith("*.")

    def covers(self, name: str, port: int) -> bool:
        has_name = name.endswith(self.name[1:]) if self.is_pattern else name == self.name
        return has_name and port in self.ports


def parse_host(text: str, may_be_private: bool = True) -> HostRule:
    """Read `HOST`, `HOST:PORT` or a URL."""
    text = text.strip()
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        name, port = plain_name(parts.hostname or ""), parts.port
        if port == 0 or not (address_in(name) or re.fullmatch(_NAME, name)):
            raise ValueError
    except ValueError:
        raise not_a_host(text) from None
    port = port or WEB_PORTS.get(parts.scheme)
    if name == LOCALHOST and not port:
        raise DispatchError(f"'{text}' needs a port, as in localhost:5432.")
    return HostRule(name, port, may_be_private)


def not_a_host(text: str) -> DispatchError:
    return DispatchError(f"'{text}' is not a host. Give HOST or HOST:PORT, such as example.com or localhost:5432.")


def readable_hosts(texts: Iterable[str], may_be_private: bool = True) -> list[HostRule]:
    """The hosts among values from other programs' settings, where a folder or a keyword may stand for one."""
    rules = []
    for text in texts:
        with suppress(DispatchError):
            rules.append(parse_host(text, may_be_private))
    return rules


def plain_name(name: str) -> str:
    """One spelling for each host. Raises ValueError for what cannot be a name."""
    name = name.lower().removesuffix(".")
    if name in ("127.0.0.1", "::1", "0.0.0.0") or name.endswith(f".{LOCALHOST}"):
        return LOCALHOST
    return name if name.isascii() else name.encode("idna").decode()


def address_in(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None


def with_port(name: str, port: int) -> str:
    return f"[{name}]:{port}" if ":" in name else f"{name}:{port}"


def usable_addresses(addresses: Iterable[str], may_be_private: bool) -> list[str]:
    """Those of a name's addresses that may be connected to. Only the user can open the way to a private one."""
    return [address for address in addresses if may_be_private or not _is_private(ip_address(address))]


def _is_private(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address in ip_network("64:ff9b::/96"):  # NAT64 carries an IPv4 address in the last four bytes
            return _is_private(IPv4Address(address.packed[-4:]))
        if carried := address.ipv4_mapped or address.sixtofour:
            return _is_private(carried)
    return any(address in ip_network(addresses) for addresses in _PRIVATE_RANGES)
