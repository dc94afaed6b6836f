"""Where a worker's requests go. Each key is bound to one such address, and is sent nowhere else."""

import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from dispatch_core.backends.contract import About
from dispatch_core.settings.schema import BackendSettings, Settings, variable_name
from dispatch_core.support import entry_points

VENDOR = ""  # the address of a backend that nothing points elsewhere

COMMON_KEYS = tuple(key for key in BackendSettings.__struct_fields__ if key != "options")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def plain_url(url: str | None, about: About) -> str:
    """One spelling for each URL, without a password or a query. The vendor's own API is `VENDOR`."""
    if not url:
        return VENDOR
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return url
    server = parts.netloc.rpartition("@")[2].lower().removesuffix(_DEFAULT_PORTS.get(parts.scheme, ""))
    if parts.scheme == "https" and server in about.api_hosts:
        return VENDOR
    return f"{parts.scheme}://{server}{parts.path.rstrip('/')}"


def address_of(table: Mapping[str, Any], about: About) -> str:
    """The address of a worker's settings: its `base_url`, and any option that chooses a provider."""
    parts = [plain_url(str(table.get("base_url") or ""), about)]
    for option, default in about.address_options.items():
        if table.get(option) not in (None, default):
            parts.append(f"{option}={table[option]}")
    return " ".join(filter(None, parts))


def backend_table(backend: str, about: About, settings: Settings) -> dict[str, Any]:
    """`[backends.NAME]`, overruled by the variables that stand for its keys."""
    table = dict(settings.backends.get(backend, {}))
    for key in (*COMMON_KEYS, *about.options):
        if value := os.environ.get(variable_name(backend, key)):
            table[key] = value
    return table


def worker_addresses(backend: str, about: About, settings: Settings, table: Mapping[str, Any]) -> dict[str, str]:
    """The address of each entry of `[workers]` that has a table and uses this backend, whose own table is `table`."""
    short_names = {backend, *(name for name, target in entry_points.offered("aliases").items() if target == backend)}
    return {
        name: address_of({**table, **entry}, about)
        for name, entry in settings.workers.items()
        if isinstance(entry, dict) and str(entry.get("backend")).partition(":")[0].lower() in short_names
    }


def backend_address(backend: str, about: About, settings: Settings, table: Mapping[str, Any]) -> str:
    """The address that a key is meant for when it is given under the backend's name."""
    workers = worker_addresses(backend, about, settings, table)
    if backend in workers:
        return workers[backend]
    # A backend with no program of its own exists only as its workers, so it has an address if they agree on one.
    if not (about.executable or table) and len(set(workers.values())) == 1:
        return next(iter(workers.values()))
    return address_of(table, about)
