"""Asking every backend at once, so that one that hangs or raises neither delays nor hides another."""

import os
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import msgspec

from dispatch_core.backends.host import Host
from dispatch_core.backends.registry import Backend, BrokenBackend, backend_names, canonical_name, load_backend
from dispatch_core.backends.workers import resolve_worker
from dispatch_core.engine.commands.output import redact, secrets_in
from dispatch_core.settings.load import load_settings
from dispatch_core.settings.schema import Settings
from dispatch_core.support.errors import DispatchError
from dispatch_core.system.threads import in_background

T = TypeVar("T")

SECONDS = 20
_TIDY_SECONDS = 1  # for a probe to stop its command once the time is up
_ORDERLY_SECONDS = 0.5  # for results to be printed in order
_SAME_ACCOUNT = {"backend", "model", "effort"}


class Probe:
    """One backend, and the time that it has to answer."""

    def __init__(self, name: str, seconds: float) -> None:
        worker = resolve_worker(name, load_settings())
        self.name = name
        self.backend: Backend = load_backend(worker.backend)
        self.host: Host = self.backend.host(worker.settings, seconds)
        self.seconds = seconds

    def ask(self, hook: str, kind: type[T]) -> T | None:
        """The hook's answer, checked against its type, or None if the plugin has none."""

        def call() -> T | None:
            try:
                answer = self.backend.call(hook, host=self.host)
                return None if answer is None else msgspec.convert(self.hide_keys(msgspec.to_builtins(answer)), kind)
            except (SystemExit, TypeError, msgspec.ValidationError) as error:
                raise BrokenBackend(self.name, f"dispatch_{hook}", error) from None

        try:
            return in_background(call).result(self.seconds + _TIDY_SECONDS)
        except TimeoutError:
            raise DispatchError(f"{self.name} gave no answer in {self.seconds:g} s.") from None
        except DispatchError as error:
            error.args = (self.hide_keys(str(error)),)
            raise error from None

    def hide_keys(self, value: Any) -> Any:
        """Redact the keys in an answer, since a CLI or a provider may echo the one that it was given."""
        if isinstance(value, dict):
            return {name: self.hide_keys(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.hide_keys(item) for item in value]
        if not isinstance(value, str):
            return value
        key = vars(self.host).get("key")  # only if it was read: the keyring may be what hangs
        return redact(value.encode(errors="replace"), secrets_in(os.environ, [key.value] if key else [])).decode()


def probe_each(
    names: Sequence[str],
    seconds: float,
    ask: Callable[[Probe], T],
    broken: Callable[[str, str], T],
    each: Callable[[T], object],
) -> list[T]:
    """Ask each named worker, or else every backend and each worker that has a set-up of its own."""
    workers = load_settings().workers

    def job(name: str) -> Callable[[], T]:
        try:
            probe = Probe(name, seconds)  # here, as plugins that import each other can deadlock in threads
        except DispatchError as error:
            reason = str(error)
            return lambda: broken(name, reason)
        return lambda: ask(probe)

    def spelt_out(name: str) -> str:
        head, colon, model = name.partition(":")
        return name if name in workers or head in workers else canonical_name(head, workers) + colon + model

    chosen = dict.fromkeys(map(spelt_out, names))
    return gather([job(name) for name in chosen or _every_account(load_settings())], each)


def _every_account(settings: Settings) -> list[str]:
    tables = {name: entry for name, entry in settings.workers.items() if isinstance(entry, dict)}
    distinct = {name: table.get("backend") for name, table in tables.items() if table.keys() - _SAME_ACCOUNT}

    def has_account(name: str) -> bool:
        try:
            about = load_backend(name).about
        except DispatchError:
            return True  # so that it is reported as broken
        # A backend with no program of its own may exist only as the workers that describe one.
        only_as_workers = not about.executable and name in distinct.values() and name not in settings.backends
        return about.has_account and not only_as_workers

    return list(dict.fromkeys([*filter(has_account, backend_names()), *distinct]))


def gather(jobs: Sequence[Callable[[], T]], each: Callable[[T], object]) -> list[T]:
    """Run the jobs at once. `each` gets the quick results in order, and the slow ones as they come."""
    from concurrent.futures import as_completed, wait

    futures = [in_background(job) for job in jobs]
    patience, late = time.monotonic() + _ORDERLY_SECONDS, []
    for future in futures:
        if wait([future], max(0, patience - time.monotonic())).done:
            each(future.result())
        else:
            late.append(future)
    for future in as_completed(late):
        each(future.result())
    return [future.result() for future in futures]


def ignore(_: object) -> None:
    """Do nothing with a result, for callers that want only the whole list."""
