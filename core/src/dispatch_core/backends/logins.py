"""Where every backend keeps its login, so that the sandbox can hide those of the others."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from dispatch_core.backends.registry import backend_names, load_backend
from dispatch_core.backends.workers import resolve_worker
from dispatch_core.settings.load import load_settings
from dispatch_core.settings.schema import BackendSettings
from dispatch_core.support.errors import DispatchError


def all_logins(session_variables: Mapping[str, str] | None = None) -> list[Path]:
    """Ask every backend, each time: no stored list can tell when a plugin's answer has changed.

    That covers each CLI's usual place, the one that the environment names, and the one that a session keeps.
    """
    settings = load_settings()
    workers = [(name, BackendSettings()) for name in backend_names()]
    for name in (*settings.backends, *settings.workers):
        with suppress(DispatchError):
            worker = resolve_worker(name, settings)
            workers.append((worker.backend, worker.settings))
    paths: list[Path] = []
    for name, own_settings in workers:
        with suppress(DispatchError):
            backend = load_backend(name)
            choices: list[Mapping[str, str]] = [{}]
            for variables in (os.environ, session_variables or {}):
                if any(variable in variables for variable in backend.about.account_variables):
                    choices.append(variables)
            for variables in choices:
                needs = backend.confinement("none", backend.host(own_settings, variables=variables))
                paths += needs.logins + needs.hidden
    return list(dict.fromkeys(paths))
