"""Whether each backend can sign in, and the keys that let it."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Literal

from msgspec import Struct

from dispatch_core.accounts.probing import SECONDS, Probe, ignore, probe_each
from dispatch_core.backends.addresses import VENDOR, address_of, backend_address, backend_table, worker_addresses
from dispatch_core.backends.contract import About, Auth
from dispatch_core.backends.key_lookup import bind_old_key, given_variable, vendor_variable
from dispatch_core.backends.registry import BrokenBackend, load_backend
from dispatch_core.backends.workers import Worker, resolve_worker
from dispatch_core.settings import keys
from dispatch_core.settings.load import load_settings
from dispatch_core.support.errors import DispatchError
from dispatch_core.system.threads import in_background

LoginState = Literal["yes", "no", "unknown", "no_cli", "broken"]


class Login(Struct):
    backend: str
    state: LoginState
    detail: str = ""  # where the login comes from, or what is wrong
    fix: str | None = None
    executable: str | None = None
    version: str | None = None
    takes_key: bool = False
    open_network: bool = False  # because its plugin names no hosts

    @property
    def usable(self) -> bool:
        return self.state in ("yes", "unknown")


class KeyChange(Struct):
    backend: str
    stored_in: str | None  # "keyring" or a file's path; None if no key is stored, or there was none to remove
    variable: str | None  # one that is set, and gives the backend its key instead
    address: str | None = None  # where the key is sent; None for the vendor


def logins(
    names: Sequence[str] = (),
    seconds: float = SECONDS,
    each: Callable[[Login], object] = ignore,
    *,
    versions: bool = False,
) -> list[Login]:
    """The login of each named worker, or of every backend. Spends no tokens."""
    return probe_each(names, seconds, partial(_login, versions), lambda name, why: Login(name, "broken", why), each)


def _login(with_version: bool, probe: Probe) -> Login:
    about, settings = probe.backend.about, probe.host.settings
    login = Login(probe.name, "unknown", takes_key=bool(about.key_variables))
    with suppress(DispatchError):
        login.executable = probe.host.executable
    # A plugin that declares no program may be told of one through its options.
    program = settings.executable or about.executable
    if not login.executable and (program or not settings.options):
        detail = f"'{program}' was not found" if program else about.summary
        return Login(
            probe.name, "no_cli", detail, None if settings.executable else about.install, takes_key=login.takes_key
        )
    version = in_background(lambda: _version(probe) if with_version else None)
    try:
        login.open_network = probe.backend.confinement("workspace-write", probe.host).hosts is None
        auth = probe.ask("auth_probe", Auth) or Auth(None, "its plugin has no login check")
    except BrokenBackend as error:
        login.state, login.detail = "broken", str(error)
    except DispatchError as error:
        login.detail = str(error)
    else:
        login.detail = auth.source
        if auth.logged_in:
            login.state = "yes"
        elif auth.logged_in is None:
            login.fix = auth.fix
        else:
            login.state, login.fix = "no", auth.fix
    login.version = version.result()
    return login


def _version(probe: Probe) -> str | None:
    with suppress(DispatchError):
        reply = probe.host.run([probe.host.executable, "--version"])
        if reply.exit_code == 0 and (found := re.search(r"\d+(\.\d+)+(-\w+(\.\w+)*)?", reply.stdout + reply.stderr)):
            return found[0]
    return None


def key_holder(name: str) -> Worker:
    """The backend or the worker that `name` stands for, whose address a key stored under that name is bound to."""
    settings = load_settings()
    worker = resolve_worker(name, settings)
    if name not in settings.workers:
        head = name.partition(":")[0]
        worker.name = head if head in settings.workers else worker.backend
    return worker


def set_key(backend: str, value: str) -> KeyChange:
    """Store a key for the address of a backend or a worker: in the keyring, or else in a private file."""
    worker, value = key_holder(backend), value.strip()
    if not re.fullmatch(r"[!-~]{1,8192}", value) or re.match(r"[\"']|[A-Z_]+_(KEY|TOKEN)=", value):
        raise DispatchError("That is not an API key, so nothing was stored. Give the key alone, with no quotes.")
    _, address = _bound_address(worker)
    keys.store_key(worker.backend, address, value)
    return key_status(backend)


def key_status(backend: str) -> KeyChange:
    """Say where the key of a backend or a worker is stored, and which variable comes before it."""
    worker = key_holder(backend)
    about, address = _bound_address(worker)
    ahead = given_variable(worker.backend, about, address, worker.settings.api_key_variable)
    stored_in = keys.stored_in(worker.backend, address)
    return KeyChange(worker.name, stored_in, ahead.source if ahead else None, address or None)


def remove_key(backend: str) -> KeyChange:
    """Remove the key of a backend or a worker, and those of the backend's addresses that are no longer in use."""
    try:
        worker = key_holder(backend)
    except DispatchError:
        if backend not in keys.stored_names():
            raise
        # A key outlives its plugin.
        removed = [keys.remove_key(backend, address) for address in keys.stored_addresses(backend)]
        return KeyChange(backend, removed[0], None)
    about, address = _bound_address(worker)
    stored_in = keys.remove_key(worker.backend, address)
    if worker.name == worker.backend:
        for unused in _unused_addresses(worker.backend, about):
            stored_in = keys.remove_key(worker.backend, unused)
    left = given_variable(worker.backend, about, address, worker.settings.api_key_variable)
    left = left or vendor_variable(about, address)
    return KeyChange(worker.name, stored_in, left.source if left else None, address or None)


def _bound_address(worker: Worker) -> tuple[About, str]:
    backend = load_backend(worker.backend)
    bind_old_key(backend.name, backend.about)
    if worker.name != backend.name:
        return backend.about, backend.host(worker.settings).address
    settings = load_settings()
    table = backend_table(backend.name, backend.about, settings)
    return backend.about, backend_address(backend.name, backend.about, settings, table)


def _unused_addresses(backend: str, about: About) -> set[str]:
    """Return the addresses that have a stored key but no name, so that no other command could remove it."""
    settings = load_settings()
    table = settings.backends.get(backend, {})
    in_use = {VENDOR, address_of(table, about), *worker_addresses(backend, about, settings, table).values()}
    return set(keys.stored_addresses(backend)) - in_use
