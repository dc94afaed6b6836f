"""Keys and models from cli-dispatch's config, a shell file that is read as data and never run."""

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from dispatch_core import account, api, plugin


class Import(Struct):
    variable: str
    backend: str | None = None
    setting: str | None = None  # None for a key
    skipped: str | None = None  # why
    saved: str | None = None  # where


def importable_file() -> Path:
    return Path(os.environ.get("CLI_DISPATCH_CONFIG") or Path.home() / ".config/cli-dispatch/config")


def import_config(*, dry_run: bool = False) -> list[Import]:
    """What becomes of each variable. Nothing that dispatch already has is replaced."""
    abouts, imports = {}, []
    for name in api.aliases().values():  # cli-dispatch knows each of its backends by a short name
        with suppress(api.DispatchError):
            abouts[name] = api.load_backend(name).about
    for variable, value in _assignments(importable_file()).items():
        found = [item for name, about in abouts.items() if (item := _match(variable, name, about))]
        for item in found:
            try:
                _take(item, value, abouts[str(item.backend)], dry_run)
            except api.DispatchError as error:
                item.skipped = str(error)
        imports += found or [Import(variable, skipped="No installed backend has a use for it.")]
    return imports


def _assignments(path: Path) -> dict[str, str | None]:
    """None stands for a value that only a shell could work out."""
    values: dict[str, str | None] = {}
    for name, text in re.findall(r"(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=(.*)", api.read_text(path, str(path), 1)):
        values[name.upper()] = None
        with suppress(ValueError):
            (word,) = shlex.split(re.sub(r"\s+#.*", "", text)) or [""]
            values[name.upper()] = None if re.search(r"[$`;]", word) else word
    return {name: value for name, value in values.items() if value != ""}


def _match(variable: str, name: str, about: plugin.About) -> Import | None:
    # Only the first variable: a backend's others may hold a key that was meant for something else.
    if variable in about.key_variables[:1]:
        return Import(variable, name)
    prefix, _, setting = variable.lower().partition("_")
    if api.aliases().get(prefix, prefix) == name and setting.endswith("model") and setting in ("model", *about.options):
        return Import(variable, name, f"backends.{name}.{setting}")
    return None


def _is_redirected(backend: str, about: plugin.About) -> bool:
    settings = account.get_config(f"backends.{backend}")
    return any(settings[key] for key in ("base_url", *about.options) if not key.endswith("model"))


def _take(item: Import, value: str | None, about: plugin.About, dry_run: bool) -> None:
    if value is None:
        raise api.DispatchError("Its value is shell code, which is never run. Set it yourself.")
    is_set = account.get_config(item.setting) if item.setting else item.backend in account.stored_names()
    if is_set:
        raise api.DispatchError("Already set.")
    if not item.setting and _is_redirected(str(item.backend), about):
        raise api.DispatchError(f"[backends.{item.backend}] may lead to another provider. Use `dispatch auth set`.")
    if dry_run:
        return
    if not item.setting:
        item.saved = account.set_key(str(item.backend), value).stored_in
        return
    if "/" in value and about.key_variables:
        # There, `maker/model` is a model of the gateway that the key belongs to. Here the gateway is named too.
        gateway = about.key_variables[0].partition("_")[0].lower()
        value = value if gateway == item.backend else f"{gateway}/{value.removeprefix(f'{gateway}/')}"
    account.set_config(item.setting, value)
    item.saved = "the config"
