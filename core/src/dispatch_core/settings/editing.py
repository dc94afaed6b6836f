"""Changing the user's `config.toml`. What may go into it is checked by the caller."""

import re
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from dispatch_core.support import places
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import MEGABYTE, read_text, write_atomically
from dispatch_core.system.locks import locked


def editing() -> AbstractContextManager[None]:
    """Held from reading a settings file to writing it, so that no change is lost to another."""
    return locked(places.state_folder("locks") / "settings")


def split_key(key: str) -> list[str]:
    """`prices."model-1.5".input` as its three names."""
    if not re.fullmatch(r'("[^"]+"|[^."\s=]+)(\.("[^"]+"|[^."\s=]+))*', key):
        raise DispatchError("That is not a setting's name. Give one such as retries or backends.NAME.model.")
    return [part.strip('"') for part in re.findall(r'"[^"]+"|[^.]+', key)]


def with_value(table: Any, path: Sequence[str], value: object) -> dict[str, Any]:
    """A copy with the value at `path` set or, for None, removed along with the tables that it leaves empty."""
    table = table if isinstance(table, dict) else {}
    if path[1:]:
        value = with_value(table.get(path[0]), path[1:], value) or None
    return {name: item for name, item in (table | {path[0]: value}).items() if item is not None}


def config_text() -> str:
    path = places.config_file()
    return read_text(path, str(path), 1) if path.exists() else ""


def keep_copy(text: str, label: str) -> Path:
    """Beside the history, because a config may hold secrets and workers cannot read that folder."""
    path = places.state_folder("history/config") / f"{label}-{time.time_ns() // 1000}.toml"
    write_atomically(path, text.encode())
    return path


def write_text(text: str) -> None:
    data = text.encode(errors="replace")
    if len(data) > MEGABYTE or data.decode() != text:
        raise DispatchError("The config must be UTF-8 text of at most 1 MB. Nothing was changed.")
    path = places.config_file().resolve()  # it may be a link into the user's dotfiles
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(path, data, path.stat().st_mode & 0o777 if path.exists() else 0o600)


def write_table(table: dict[str, Any]) -> None:
    """Make the file hold `table`, and leave its comments and layout as they are."""
    write_text(edited_text(config_text(), table))


def edited_text(text: str, table: dict[str, Any]) -> str:
    """`text`, changed only where it differs from `table`."""
    import tomllib

    import tomlkit

    # A new table gets a header of its own. Among dotted keys a header would capture the lines below, so it goes inline.
    for as_item in (tomlkit.item, _inline):
        with suppress(tomlkit.exceptions.TOMLKitError, ValueError):
            document = tomlkit.parse(text)
            _update(document, tomllib.loads(text), table, as_item)
            edited = _with_comments_of(text, tomlkit.dumps(document))
            if tomllib.loads(edited) == table:
                return edited
    raise DispatchError(
        f"That change does not fit the layout of {places.config_file()}. Make it with `dispatch config edit`."
    )


def _inline(value: Any) -> Any:
    import tomlkit

    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({name: _inline(item) for name, item in value.items()})
    return table


def _update(document: Any, before: dict[str, Any], after: dict[str, Any], as_item: Callable[[Any], Any]) -> None:
    for name, value in after.items():
        old = before.get(name)
        if isinstance(old, dict) and isinstance(value, dict):
            _update(document[name], old, value, as_item)
        elif repr(old) != repr(value):  # since 1 == True
            document[name] = as_item(value)
    for name in before.keys() - after.keys():
        del document[name]


def _with_comments_of(old: str, new: str) -> str:
    """Put back the comment lines that went with a removed table. The last of them often introduce the next one."""
    from difflib import SequenceMatcher

    old_lines, new_lines = old.split("\n"), new.split("\n")
    lost = {line for line in old_lines if line.lstrip().startswith("#")} - set(new_lines)
    lines = []
    for _, old_start, old_end, new_start, new_end in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        lines += [line for line in old_lines[old_start:old_end] if line in lost]
        lines += new_lines[new_start:new_end]
    return "\n".join(lines)
