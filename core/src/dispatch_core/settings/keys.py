"""Stored API keys, each for one address: in the keyring, or in a private file where there is no keyring."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, to_builtins

from dispatch_core.settings.load import convert, read_toml
from dispatch_core.settings.schema import variable_name
from dispatch_core.support import places
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import write_atomically
from dispatch_core.system.locks import folder_locked

_FORMAT = 2
_KEYRING_SECONDS = 20  # long enough to answer an unlock prompt

_bound_in_memory: dict[tuple[Path, str], str] = {}


class Key(Struct, frozen=True):
    value: str
    source: str
    ambient: bool = False  # from the vendor's own variable, so perhaps not meant for dispatch

    def __repr__(self) -> str:
        return f"Key(source={self.source!r})"


class _Entry(Struct, omit_defaults=True):
    key: str | None = None
    keyring: bool = False  # noted here, so that runs with no key in the keyring need not import it
    address: str | None = None  # empty for the vendor's own; None in format 1, until `bind` is called


def stored_names() -> list[str]:
    """The backends that have a stored key."""
    return list(dict.fromkeys(map(_backend_of, _entries())))


def stored_addresses(backend: str) -> list[str]:
    return [entry.address or "" for name, entry in _entries().items() if _backend_of(name) == backend]


def stored_key(backend: str, address: str = "") -> Key | None:
    entries = _entries()
    name = _entry_name(entries, backend, address)
    entry = entries.get(name, _Entry())
    if entry.key:
        return Key(entry.key, str(places.keys_file()))
    if entry.keyring and (value := _ask_keyring("get", name)):
        return Key(value, "keyring")
    return None


def stored_in(backend: str, address: str) -> str | None:
    """Say where the key for this address is stored, without reading it. None if there is none."""
    entries = _entries()
    if not (entry := entries.get(_entry_name(entries, backend, address))):
        return None
    return "keyring" if entry.keyring else str(places.keys_file())


def store_key(backend: str, address: str, value: str) -> None:
    name = _entry_name(_entries(), backend, address)  # a damaged file is refused before the keyring changes
    try:
        _ask_keyring("set", name, value)
        kept = _ask_keyring("get", name) == value  # a disabled keyring accepts anything, and keeps nothing
    except DispatchError:
        kept = False
    with _changing() as entries:
        entries[name] = _Entry(keyring=True, address=address) if kept else _Entry(value, address=address)


def remove_key(backend: str, address: str) -> str | None:
    """Remove a key, and say where it was if there was one."""
    entries = _entries()
    name = _entry_name(entries, backend, address)
    if not (entry := entries.get(name)):
        return None
    if entry.keyring and stored_key(backend, address):
        _ask_keyring("delete", name)
    with _changing() as entries:
        entries.pop(name, None)
    return "keyring" if entry.keyring else str(places.keys_file())


def bind(backend: str, find_address: Callable[[], str]) -> None:
    """Give the backend's key an address, if format 1 stored it without one."""
    entry = _entries().get(backend)
    if not entry or entry.address is not None:
        return
    address = find_address()
    try:
        with _changing() as entries:
            if backend in entries and entries[backend].address is None:
                entries[backend].address = address
    except OSError:  # a read-only configuration
        _bound_in_memory[places.keys_file(), backend] = address


def _backend_of(name: str) -> str:
    return name.partition(" ")[0]


def _entry_name(entries: dict[str, _Entry], backend: str, address: str) -> str:
    """The name, in the file and the keyring, that the key for this address has or would get."""
    for name, entry in entries.items():
        if _backend_of(name) == backend and (entry.address or "") == address:
            return name
    if address or backend in entries:
        return f"{backend} {address or 'vendor'}"
    return backend


def _entries() -> dict[str, _Entry]:
    path = places.keys_file()
    data = read_toml(path) if path.exists() else {}
    if data.pop("version", 1) not in (1, _FORMAT):
        raise DispatchError(f"{path} was written by a newer dispatch. Upgrade to use it.")
    entries = convert(data, dict[str, _Entry], path)
    for name, entry in entries.items():
        if entry.address is None:
            entry.address = _bound_in_memory.get((path, name))
    return entries


@contextmanager
def _changing() -> Iterator[dict[str, _Entry]]:
    """Yield the entries, and save them afterwards."""
    import tomli_w

    path = places.keys_file()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with folder_locked(path.parent):
        entries = _entries()
        yield entries
        write_atomically(path, tomli_w.dumps({"version": _FORMAT} | to_builtins(entries)).encode())


def _ask_keyring(action: Literal["get", "set", "delete"], name: str, *value: str) -> Any:
    import keyring

    from dispatch_core.system.threads import in_background

    # Each DISPATCH_HOME has keys of its own.
    service = f"dispatch:{places.state()}" if os.environ.get("DISPATCH_HOME") else "dispatch"
    request = getattr(keyring, f"{action}_password")
    try:
        return in_background(lambda: request(service, name, *value)).result(_KEYRING_SECONDS)
    except Exception as error:
        raise DispatchError(
            f"The keyring did not answer ({type(error).__name__}). "
            f"Unlock it, or give the key in {variable_name(_backend_of(name), 'api_key')}."
        ) from None
