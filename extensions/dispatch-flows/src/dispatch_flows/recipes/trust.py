"""A recipe may come with a cloned repository, so it may name only workers that the user has named before."""

from pathlib import Path
from typing import Any

import msgspec

from dispatch_core import api, command
from dispatch_flows.recipes.recipe import texts_of
from dispatch_flows.settings import AUTO, listed, settings

_FORMAT = 1
_NAME_WORKERS = ("with", "planner", "judge", "reviewer", "shadow")


class _Named(msgspec.Struct):
    """The workers that the user has put in recipes of their own."""

    format: int = _FORMAT
    workers: list[str] = []


def remember_workers(options: dict[str, Any]) -> None:
    with api.locked(_path().with_suffix(".lock")):
        named = _Named(workers=sorted({*_named_before(), *_workers_in(options)}))
        api.write_atomically(_path(), msgspec.json.encode(named))


def refuse_unknown_workers(options: dict[str, Any], source: str) -> None:
    own = settings()
    in_roles = (
        name for role in (own.pool, own.executor, own.planner, own.judge, own.reviewer) for name in listed(role)
    )
    known = {AUTO, *in_roles, *api.load_settings().workers, *_named_before()}
    if unknown := [name for name in _workers_in(options) if name not in known]:
        raise api.DispatchError(
            f"{source} names {command.name_some(unknown)}, which you have not. "
            "Name them with flags such as --with and --model, or add the workers to the pool in your config."
        )


def _workers_in(options: dict[str, Any]) -> list[str]:
    """List the workers that the options name. A model counts too, as some CLIs choose the provider by it."""
    models = [f"the model {model}" for model in texts_of(options, "model")]
    return [name for key in _NAME_WORKERS for name in texts_of(options, key)] + models


def _named_before() -> list[str]:
    return api.read_stored(_path(), _Named, _FORMAT).workers if _path().exists() else []


def _path() -> Path:
    return api.extension_folder("flows") / "recipe-workers.json"
