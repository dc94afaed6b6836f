"""What a repository lists under `[needs]`, and the user's grant of it."""

from pathlib import Path

from msgspec import to_builtins

from dispatch_core.settings import editing
from dispatch_core.settings.load import (
    PATH_GRANTS,
    check_user_file,
    find_project_file,
    listed_needs,
    path_from,
    read_toml,
    user_settings,
)
from dispatch_core.settings.schema import Needs
from dispatch_core.support import places
from dispatch_core.support.errors import DispatchError


def ungranted_needs(cwd: Path) -> Needs:
    """Return what the project's file lists and the user has not granted. Paths are whole, with links followed."""
    if not (file := find_project_file(cwd.resolve())):
        return Needs()
    listed, settings = listed_needs(file), user_settings(cwd)
    missing = Needs(network="open" if listed.network == "open" and settings.network != "open" else None)
    for key in (*PATH_GRANTS, "allow_host", "pass_env"):
        wanted, granted = getattr(listed, key), getattr(settings, key)
        if key in PATH_GRANTS:
            wanted = [path_from(file.parent, text) for text in wanted]
            granted = [path_from(cwd, text) for text in granted]
        setattr(missing, key, [value for value in dict.fromkeys(wanted) if value not in granted])
    return missing


def grant_needs(cwd: Path, needs: Needs) -> None:
    """Add the needs that the user was shown, and agreed to, to the project's table in the user's config."""
    if not (file := find_project_file(cwd.resolve())):
        raise DispatchError(f"{cwd} has no .dispatch.toml, so it lists no needs. Use `dispatch config edit`.")
    config, project = places.config_file(), str(file.parent)
    with editing.editing():
        table = read_toml(config) if config.exists() else {}
        granted = to_builtins(check_user_file(table, config).get("projects", {})).get(project, {})
        for key, value in to_builtins(needs).items():
            merged = list(dict.fromkeys([*granted.get(key, []), *value])) if isinstance(value, list) else value
            table = editing.with_value(table, ["projects", project, key], merged)
        editing.write_table(table)
