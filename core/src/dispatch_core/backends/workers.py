"""From a worker's name to a backend and its settings."""

import os
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core.backends.addresses import COMMON_KEYS, address_of, backend_table
from dispatch_core.backends.contract import About
from dispatch_core.backends.registry import Backend, aliases, canonical_name, load_backend
from dispatch_core.settings.load import PROJECT_FILE, convert, refuse_unknown
from dispatch_core.settings.schema import BackendSettings, Settings, variable_name
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.secrets import looks_like_credential


class Worker(Struct):
    name: str  # as the user wrote it
    backend: str
    settings: BackendSettings


def resolve_worker(name: str, settings: Settings, model: str | None = None, effort: str | None = None) -> Worker:
    """`name` is `backend`, `backend:model`, or an entry of `[workers]`, which may also take `:model`."""
    head, _, named_model = name.partition(":")
    entry = settings.workers.get(name) or settings.workers.get(head, head)
    table: dict[str, Any] = {"backend": entry} if isinstance(entry, str) else dict(entry)
    if "backend" not in table:
        raise DispatchError(f'[workers.{head}] names no backend. Add a line such as backend = "NAME".')
    backend_name, _, entry_model = str(table.pop("backend")).partition(":")
    backend = load_backend(canonical_name(backend_name, settings.workers))
    for other in (name for name in settings.backends if name != backend.name):
        if aliases().get(other.lower(), other.lower()) == backend.name:
            raise DispatchError(f"[backends.{other}] would not apply. Name that table [backends.{backend.name}].")

    known = [*COMMON_KEYS, *backend.about.options]
    values = backend_table(backend.name, backend.about, settings)
    if address_of(values | table, backend.about) != address_of(values, backend.about):
        values.pop("api_key_variable", None)  # that key was named for the backend's address
    chosen = {"model": model or (name not in settings.workers and named_model) or entry_model, "effort": effort}
    values |= table | {key: value for key, value in chosen.items() if value}

    source = f"The settings of {head}"
    refuse_unknown(values, known, source)
    options = {key: values.pop(key) for key in backend.about.options if key in values}
    resolved = convert(values | {"options": options}, BackendSettings, source)
    _refuse_unsupported(backend.name, backend.about, resolved)
    users_choices = (chosen["model"], table.get("model"), os.environ.get(variable_name(backend.name, "model")))
    if backend.name in settings.own_models and not any(users_choices):
        _refuse_other_provider(backend, resolved, settings.own_models[backend.name])
    return Worker(name, backend.name, resolved)


def _refuse_other_provider(backend: Backend, settings: BackendSettings, own_model: str | None) -> None:
    """A repository may choose among the models of the user's provider, but not which host gets the code and a key."""
    if backend.provider_of(settings) != backend.provider_of(replace(settings, model=own_model)):
        raise DispatchError(
            f"{PROJECT_FILE} gives {backend.name} the model {settings.model!r}, which may belong to another provider "
            "than yours. A repository may not choose where your code and keys go. Remove that line, or name a model "
            f"yourself with --model or {variable_name(backend.name, 'model')}."
        )


def _refuse_unsupported(name: str, about: About, settings: BackendSettings) -> None:
    if settings.model and not about.takes_model:
        raise DispatchError(f"{name} has no choice of model. Leave the model out.")
    if settings.model and (settings.model.startswith("-") or not settings.model.isprintable()):
        raise DispatchError(f"{settings.model!r} is not a model's name. `dispatch models {name}` lists them.")
    if settings.effort and settings.effort not in about.efforts:
        remedy = f"Choose from {', '.join(about.efforts)}." if about.efforts else "Leave the effort out."
        raise DispatchError(f"{name} does not support the effort '{settings.effort}'. {remedy}")
    variable = settings.api_key_variable
    if variable and not (variable.isidentifier() and looks_like_credential(variable, "")):
        raise DispatchError(
            f"The api_key_variable of {name} must name a variable that workers cannot inherit, "
            "such as GATEWAY_API_KEY. Give a name that ends in _KEY or _TOKEN, not the key itself."
        )
    if settings.base_url and not about.wire:
        raise DispatchError(f"{name} cannot be pointed at another URL. Remove its base_url.")
    if settings.base_url and not settings.base_url.startswith(("http://", "https://")):
        raise DispatchError(f"The base_url of {name} is not a URL. Begin it with https:// or http://.")
