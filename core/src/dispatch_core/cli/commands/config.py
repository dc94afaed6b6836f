import os
import sys
from pathlib import Path
from typing import Any

import click
import msgspec

from dispatch_core import command
from dispatch_core.accounts.config import get_config, replace_config, set_config, unset_config
from dispatch_core.settings.editing import config_text
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.places import config_file


@click.group()
def config() -> None:
    """Read and change your settings.

    \b
    Examples:
      dispatch config set backends.BACKEND.model MODEL
      dispatch config set verify "ruff check" "pytest -q"
      dispatch config get max_runtime
    """


@config.command()
@click.argument("key", default="")
@command.json_option
def get(key: str, as_json: bool) -> None:
    """Print the value in force in this folder, or all. Exits 1 if it has none."""
    import tomli_w

    value = get_config(key, Path.cwd())
    if as_json:
        command.print_json(value)
    elif isinstance(value, dict):
        command.say(tomli_w.dumps(_with_values(value)).rstrip())
    elif value is not None:
        command.say(value if isinstance(value, str) else msgspec.json.encode(value).decode())
    sys.exit(value is None)


def _with_values(table: dict[str, Any]) -> dict[str, Any]:
    """Leave out the settings that have no value, since TOML has no null."""
    items = ((name, _with_values(item) if isinstance(item, dict) else item) for name, item in table.items())
    return {name: item for name, item in items if item not in (None, {})}


@config.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key")
@click.argument("values", metavar="VALUE...", nargs=-1, required=True)
@command.json_option
def set_(key: str, values: tuple[str, ...], as_json: bool) -> None:
    """Set a value in your file. Several values make a list."""
    set_config(key, list(values) if values[1:] else values[0])
    _report("Set", key, as_json)


@config.command()
@click.argument("key")
@command.json_option
def unset(key: str, as_json: bool) -> None:
    """Remove a value from your file."""
    unset_config(key)
    _report("Unset", key, as_json)


def _report(verb: str, key: str, as_json: bool) -> None:
    if as_json:
        command.print_json({"key": key, "file": config_file()})
    else:
        command.say(f"{verb} {key} in {config_file()}.")


@config.command()
def edit() -> None:
    """Open your file in $VISUAL or $EDITOR, and check it before saving."""
    if not (sys.stdin.isatty() or os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        raise DispatchError("There is no terminal for an editor. Use `dispatch config set`.")
    text = before = config_text()
    while (text := click.edit(text, extension=".toml", require_save=False) or "").strip() != before.strip():
        try:
            replace_config(text)
            command.say(f"Saved {config_file()}.")
            return
        except DispatchError as error:
            if not (sys.stdin.isatty() and click.confirm(command.printable(f"{error}\nEdit again?"), True, err=True)):
                raise
    command.say("Nothing was changed.")


@config.command()
@command.json_option
def path(as_json: bool) -> None:
    """Print where your file is."""
    (command.print_json if as_json else command.say)(str(config_file()))
