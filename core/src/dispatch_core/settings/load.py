"""Reading settings: the environment, then the nearest `.dispatch.toml`, then the user's file."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from dispatch_core.settings.schema import Grants, Limits, Needs, ProjectFile, Settings, UserFile, variable_name
from dispatch_core.support import entry_points, places
from dispatch_core.support.errors import DispatchError, did_you_mean
from dispatch_core.support.files import read_text

T = TypeVar("T")

PROJECT_FILE = ".dispatch.toml"
PATH_GRANTS = ("allow_read", "allow_write")
_LISTS = ("verify", "setup", "protect", *PATH_GRANTS, "allow_host", "pass_env")
_PROJECT_BACKEND_KEYS = ("model", "effort")


def read_toml(path: Path, limit_mb: int = 1) -> dict[str, Any]:
    return parse_toml(read_text(path, str(path), limit_mb), path)


def parse_toml(text: str, source: object) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise DispatchError(f"{source} is not valid TOML: {error}. Correct that line.") from None


def read_json(path: Path, shape: type[T]) -> T:
    """A CLI's own settings file, which may have comments and trailing commas. A missing one counts as empty."""
    if not (path.is_file() and (text := read_text(path, str(path), limit_mb=64).strip())):
        return convert({}, shape, path)
    import pyjson5

    try:
        return convert(pyjson5.loads(text), shape, path)
    except pyjson5.Json5Exception:
        raise DispatchError(f"{path} is not valid JSON. Correct it, or move it away.") from None


def convert(data: object, kind: type[T], source: object) -> T:
    """Check `data` against a type, reading numbers from strings, and name `source` if it does not fit."""
    try:
        return msgspec.convert(data, kind, strict=False)
    except msgspec.ValidationError as error:
        raise DispatchError(f"{source}: {str(error).replace('`$.', '`')}. Correct that value.") from None
    except UnicodeError:
        raise DispatchError(f"{source}: that is not UTF-8 text. Retype it.") from None


def refuse_unknown(keys: Collection[str], known: Collection[str], source: object) -> None:
    for key in keys:
        if key not in known:
            advice = did_you_mean(key, known) or f" Known keys: {', '.join(known)}."
            raise DispatchError(f"{source}: unknown key '{key}'.{advice}")


def checked_commands(lines: list[str]) -> list[str]:
    if isinstance(lines, str) or not all(line.strip() for line in lines):
        raise DispatchError(
            "Verify must be a list of commands, and a blank one would pass anything. Use --no-verify for none."
        )
    return lines


def _with_lists(data: Mapping[str, Any]) -> dict[str, Any]:
    fields = {key: [value] if key in _LISTS and isinstance(value, str) else value for key, value in data.items()}
    if isinstance(needs := fields.get("needs"), dict):
        fields["needs"] = _with_lists(needs)
    if isinstance(projects := fields.get("projects"), dict):
        fields["projects"] = {
            name: _with_lists(one) if isinstance(one, dict) else one for name, one in projects.items()
        }
    return fields


def section_names() -> list[str]:
    """Name the extensions' tables. One config may serve several machines, so an extra's is valid without it."""
    return entry_points.known_names("settings")


def check_user_file(data: Mapping[str, Any], source: object) -> dict[str, Any]:
    """The user's file as fields of `Settings`."""
    sections = section_names()
    refuse_unknown(data, [*UserFile.__struct_fields__, *sections], source)
    checked = convert(_with_lists(data), UserFile, source)
    for folder in checked.projects:
        if not os.path.isabs(os.path.expanduser(folder)):
            raise DispatchError(f"{source}: [projects] names '{folder}'. Give a whole path, which starts with / or ~.")
    fields = {key: getattr(checked, key) for key in data if key not in sections}
    return fields | {"sections": {key: data[key] for key in sections if key in data}}


def _check_project_file(data: Mapping[str, Any], source: Path) -> dict[str, Any]:
    checked = convert(_with_lists(data), ProjectFile, source)
    reserved = {*UserFile.__struct_fields__, *section_names(), "sandbox", "executable", "base_url"}
    refused = [key for key in data if key in reserved and key not in ProjectFile.__struct_fields__]
    for name, table in checked.backends.items():
        refused += [f"backends.{name}.{key}" for key in table if key not in _PROJECT_BACKEND_KEYS]
    if refused and refused[0] in Needs.__struct_fields__:
        raise DispatchError(
            f"{source}: a repository's file may not set '{refused[0]}'. "
            f"List it under [needs], which grants nothing, or set it in {places.config_file()}."
        )
    if refused:
        raise DispatchError(
            f"{source}: a repository's file may not set '{refused[0]}'. "
            f"Remove it; your own settings belong in {places.config_file()}."
        )
    refuse_unknown(data, ProjectFile.__struct_fields__, source)
    return {key: getattr(checked, key) for key in data}


def _from_environment() -> dict[str, Any]:
    fields = {}
    for key in (*Limits.__struct_fields__, "verify", "worker", "keep_sessions", "keep_workspace_days"):
        if value := os.environ.get(variable_name(key)):
            fields[key] = getattr(convert(_with_lists({key: value}), UserFile, variable_name(key)), key)
    return fields


def find_project_file(start: Path) -> Path | None:
    for folder in (start, *start.parents):
        if (folder / PROJECT_FILE).is_file():
            return folder / PROJECT_FILE
        if (folder / ".git").exists():
            break
    return None


def listed_needs(project_file: Path) -> Needs:
    """What a `.dispatch.toml` lists under `[needs]`."""
    needs: Needs = _check_project_file(read_toml(project_file), project_file).get("needs", Needs())
    return needs


def path_from(folder: Path, text: str) -> str:
    """The whole path for one that may start with ~ or be relative to `folder`."""
    return os.path.realpath(folder / os.path.expanduser(text))


def _user_fields(cwd: Path | None) -> dict[str, Any]:
    """The user's file, with each table of `[projects]` that holds `cwd` merged in, the innermost last."""
    path = places.config_file()
    fields = check_user_file(read_toml(path), path) if path.exists() else {}
    projects = [(Path(path_from(path.parent, name)), grants) for name, grants in fields.get("projects", {}).items()]
    for folder, grants in sorted(projects, key=lambda project: project[0]):
        if not (cwd and cwd.resolve().is_relative_to(folder)):
            continue
        for key in Grants.__struct_fields__:
            value = getattr(grants, key)
            if key in PATH_GRANTS:
                value = [path_from(folder, text) for text in value]
            if isinstance(value, list):
                fields[key] = [*fields.get(key, []), *value]
            elif value is not None:
                fields[key] = value
    return fields


def user_settings(cwd: Path) -> Settings:
    """The user's own settings for work in `cwd`, without the repository's file."""
    return Settings(**_user_fields(cwd))


def load_settings(cwd: Path | None = None) -> Settings:
    """The settings for work in `cwd`, or the user's own when it is None."""
    path = find_project_file(cwd) if cwd else None
    return settings_with(cwd, path, read_toml(path) if path else {})


def settings_with(cwd: Path | None, path_in_project: Path | None, content: Mapping[str, Any]) -> Settings:
    """The settings for work in `cwd`, if the project's file lay at that path and had this content."""
    fields = _user_fields(cwd)
    environment = _from_environment()
    if path_in_project:
        project = _check_project_file(content, path_in_project)
        project.pop("needs", None)
        backends = fields.setdefault("backends", {})
        for name, table in project.pop("backends", {}).items():
            own = backends.get(name, {})
            if "model" in table:
                fields.setdefault("own_models", {})[name] = own.get("model")
            backends[name] = own | table
        commands = {"verify", "setup", "protect"} & project.keys() - environment.keys()
        fields |= project | {"folders": dict.fromkeys(commands, path_in_project.parent)}
    return Settings(**fields | environment, given=frozenset(fields | environment))


def section(name: str, kind: type[T]) -> T:
    """An extension's table of the user's file, as the Struct `kind`."""
    source = f"{places.config_file()} [{name}]"
    table = convert(load_settings().sections.get(name, {}), dict[str, Any], source)
    refuse_unknown(table, getattr(kind, "__struct_fields__", table), source)
    return convert(table, kind, source)
