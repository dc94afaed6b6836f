"""Which key, if any, was given for an address."""

import os
from collections.abc import Iterable

from dispatch_core.backends.addresses import VENDOR, backend_address, backend_table, worker_addresses
from dispatch_core.backends.contract import About
from dispatch_core.settings import keys
from dispatch_core.settings.keys import Key
from dispatch_core.settings.load import load_settings
from dispatch_core.settings.schema import variable_name
from dispatch_core.support.errors import DispatchError


def find_key(backend: str, about: About, address: str, named_variable: str | None = None) -> Key | None:
    """A key that was given to dispatch comes before the vendor's variable, which may be set for another program."""
    if key := given_variable(backend, about, address, named_variable):
        return key
    bind_old_key(backend, about)
    if key := keys.stored_key(backend, address):
        return key
    if named_variable:
        raise DispatchError(f"{named_variable}, which api_key_variable names, is not set. Set it to the key.")
    return vendor_variable(about, address)


def given_variable(backend: str, about: About, address: str, named_variable: str | None) -> Key | None:
    """The variable that the worker's settings name, or else dispatch's own, which is for the backend's address."""
    if named_variable:
        return _first_set([named_variable])
    if not (key := _first_set([variable_name(backend, "api_key")])):
        return None
    settings = load_settings()
    meant_for = backend_address(backend, about, settings, backend_table(backend, about, settings))
    return key if meant_for == address else None


def vendor_variable(about: About, address: str) -> Key | None:
    return _first_set(about.key_variables, ambient=True) if address == VENDOR else None


def _first_set(variables: Iterable[str], ambient: bool = False) -> Key | None:
    for variable in variables:
        if value := os.environ.get(variable, "").strip():
            return Key(value, variable, ambient)
    return None


def bind_old_key(backend: str, about: About) -> None:
    """Format 1 stored no address, so its key is taken to be for the one that the config file gives the backend."""

    def configured_address() -> str:
        settings = load_settings()
        return backend_address(backend, about, settings, settings.backends.get(backend, {}))

    keys.bind(backend, configured_address)


def name_for(backend: str, about: About, address: str) -> str:
    """A name by which the user reaches this address: the backend's, or else a worker's."""
    settings = load_settings()
    table = backend_table(backend, about, settings)
    workers = worker_addresses(backend, about, settings, table)
    if backend_address(backend, about, settings, table) == address and about.executable:
        return backend
    return next((name for name in workers if workers[name] == address), backend)
