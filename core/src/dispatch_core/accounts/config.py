"""Reading and changing settings by name. A change is checked before it is written."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from dispatch_core.backends.key_lookup import bind_old_key
from dispatch_core.backends.registry import aliases, backend_names, canonical_name, load_backend
from dispatch_core.backends.workers import resolve_worker
from dispatch_core.settings import editing
from dispatch_core.settings.load import (
    check_user_file,
    checked_commands,
    convert,
    load_settings,
    read_toml,
    refuse_unknown,
    section,
    section_names,
)
from dispatch_core.settings.schema import Grants, McpServer, Price, Settings
from dispatch_core.support import entry_points, places
from dispatch_core.support.errors import DispatchError, did_you_mean

_NAMED = {"backends": None, "workers": None, "mcp_servers": McpServer, "prices": Price, "projects": Grants}


def get_config(key: str = "", cwd: Path | None = None) -> Any:
    """The value in force in `cwd`, from whichever source, or None. With no key, every setting."""
    settings, path = load_settings(cwd), _path(key) if key else []
    values = msgspec.structs.asdict(settings)
    del values["folders"], values["given"], values["own_models"]
    values |= values.pop("sections")
    refuse_unknown(path[:1], [*values, *section_names()], key)
    if path[1:] and path[0] == "backends":
        chosen = msgspec.structs.asdict(resolve_worker(path[1], settings).settings)
        options = dict.fromkeys(load_backend(path[1]).about.options) | chosen.pop("options")
        values["backends"][path[1]] = chosen | options
        refuse_unknown(path[2:3], chosen | options, key)
    elif path and (kind := _section_kind(path[0])):
        values[path[0]] = section(path[0], kind)
        refuse_unknown(path[1:2], kind.__struct_fields__, key)
    return _at(_masked(msgspec.to_builtins(values, enc_hook=str)), path)


def _masked(value: Any, name: str = "") -> Any:
    """Hide the values in each table of variables, since people put tokens there."""
    if not isinstance(value, dict):
        return value
    return {key: "(hidden)" if name == "env" else _masked(item, key) for key, item in value.items()}


def _section_kind(name: str) -> Any:
    target = entry_points.offered("settings").get(name)
    try:
        return target and entry_points.load(target)
    except Exception as error:
        raise DispatchError(f"The package that reads [{name}] is broken: {error!r}. Upgrade or uninstall it.") from None


def set_config(key: str, value: object) -> None:
    """Set a value in the user's file. Text is read as TOML where the setting is not text."""
    path = _path(key)
    if path[-1].lower() in ("api_key", "key", "token") and path[0] != "mcp_servers":
        raise DispatchError("Keys do not belong in the config. Run `dispatch auth set BACKEND`.")
    if path[0] == "prices" and path[2:] and path[2][0].isdigit():
        raise DispatchError("""Put a name with dots in quotes: 'prices."m-1.5"' '{input = 1, output = 2}'.""")
    if path[0] == "backends" and path[1:]:
        with suppress(DispatchError):  # an old key stays with the address that it has had so far
            bind_old_key(path[1], load_backend(path[1]).about)
    with editing.editing():
        before, problems = _read(), []
        if path[0] == "workers" and path[2:] and isinstance(short := _at(before, path[:2]), str):
            before = editing.with_value(before, path[:2], {"backend": short})
        for reading in _readings(path, value):
            after = editing.with_value(before, path, reading)
            if not (found := _problems(after, path, f"Cannot set {key}")):
                editing.write_table(after)
                return
            problems += found
    raise DispatchError(problems[0])


def unset_config(key: str) -> None:
    """Remove a value from the user's file."""
    with editing.editing():
        before, path = _read(), editing.split_key(key)
        if _at(before, path) is None and _at(before, path := _path(key)) is None:
            siblings = _at(before, path[:-1])
            advice = did_you_mean(path[-1], siblings if isinstance(siblings, dict) else ())
            raise DispatchError(f"{key} is not set in {places.config_file()}.{advice or ' Nothing was changed.'}")
        after = editing.with_value(before, path, None)
        if (problems := _problems(after, path, f"Cannot unset {key}")) and not _problems(before, path, key):
            raise DispatchError(problems[0])
        editing.write_table(after)


def replace_config(text: str) -> None:
    """Save `text` as the whole file. If it has a fault that the file has not, it is kept as a draft instead."""
    draft = editing.keep_copy(text, "draft")
    with editing.editing():
        known = config_problems()
        for problem in config_problems(draft):
            if problem.replace(str(draft), str(places.config_file())) not in known:
                raise DispatchError(f"{problem} The config is unchanged, and your text is in {draft}.")
        editing.write_text(text)
    draft.unlink()


def config_problems(file: Path | None = None) -> list[str]:
    """All that is wrong with the user's file, including what only a run of one backend would notice."""
    try:
        return _problems(_read(file), (), str(file or places.config_file()))
    except DispatchError as error:
        return [str(error)]


def _read(file: Path | None = None) -> dict[str, Any]:
    file = file or places.config_file()
    return read_toml(file) if file.exists() else {}


def _path(key: str) -> list[str]:
    path = editing.split_key(key)
    if path[0] == "backends" and path[1:]:
        path[1] = canonical_name(path[1])
    return path


def _at(value: Any, path: Sequence[str]) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _readings(path: Sequence[str], value: object) -> Iterator[object]:
    """Yield what the text may mean: the list, table, number or truth value that it spells, itself, a list of it."""
    import tomllib

    if isinstance(value, str) and not path[-1].endswith("model"):  # 4.10 is not 4.1
        with suppress(ValueError, RecursionError):
            (parsed,) = tomllib.loads(f"value = [{value}]")["value"]
            yield value if isinstance(parsed, str) else parsed
    yield from (value, [value])


def _problems(data: dict[str, Any], within: Sequence[str], source: str) -> list[str]:
    """List the faults of the entries under `within`. Each is checked alone, so that one hides no other."""
    problems = []
    for key, value in data.items():
        for name in value if key in _NAMED and isinstance(value, dict) else [""]:
            if all(wanted == found or not found for wanted, found in zip(within, (key, name), strict=False)):
                try:
                    _check(key, name, {name: value[name]} if name else value, source)
                except DispatchError as error:
                    problems.append(str(error))
    return problems


def _check(key: str, name: str, value: Any, source: str) -> None:
    if name and (kind := _NAMED[key]) and isinstance(value[name], dict):
        refuse_unknown(value[name], kind.__struct_fields__, source)
    settings = Settings(**check_user_file({key: value}, source))
    checked_commands(settings.verify + settings.setup)
    if key == "backends" and name not in backend_names():
        # One config may serve machines with different backends, so only a near miss is a fault.
        if advice := did_you_mean(aliases().get(name, name), backend_names()):
            raise DispatchError(f"{source}: [backends.{name}] names no backend.{advice}")
    elif key == "backends":
        # As a worker's table, which no variable can override and so cover for.
        resolve_worker(name, Settings(workers={name: value[name] | {"backend": name}}))
    elif key == "workers" and name:
        resolve_worker(name, settings)
    elif key == "worker":
        resolve_worker(value, load_settings())
    elif key in settings.sections:
        table = convert(value, dict[str, Any], source)
        if kind := _section_kind(key):
            refuse_unknown(table, kind.__struct_fields__, source)
            convert(table, kind, source)
