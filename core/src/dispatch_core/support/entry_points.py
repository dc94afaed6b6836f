"""What the installed packages offer to dispatch, without importing any of them."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from typing import Any

_Groups = dict[str, dict[str, str]]
_Stamp = tuple[tuple[str, int], ...]


def installation_stamp() -> _Stamp:
    """Changes whenever a package is installed, upgraded or removed."""
    return tuple((folder, os.stat(folder).st_mtime_ns) for folder in sys.path if os.path.isdir(folder))


def offered(group: str) -> dict[str, str]:
    """Names and targets under `dispatch.<group>`."""
    return _read_all(installation_stamp()).get(f"dispatch.{group}", {})


@lru_cache(maxsize=1)
def _read_all(stamp: _Stamp) -> _Groups:
    """Read each package's `entry_points.txt`. `importlib.metadata` would add a quarter to a short command's time."""
    groups: _Groups = {}
    for folder, _modified in stamp:
        for text in _entry_point_files(folder):
            group = ""
            for line in map(str.strip, text.splitlines()):
                if line.startswith("["):
                    group = line.strip("[]")
                elif group.startswith("dispatch.") and "=" in line and not line.startswith(("#", ";")):
                    name, _, target = line.partition("=")
                    groups.setdefault(group, {}).setdefault(name.strip(), target.strip())
    return groups


def _entry_point_files(folder: str) -> Iterator[str]:
    names = os.listdir(folder) if os.access(folder, os.R_OK) else []
    for name in sorted(names):
        if name.endswith((".dist-info", ".egg-info")):
            with suppress(OSError), open(f"{folder}/{name}/entry_points.txt", "rb") as file:
                yield file.read().decode("utf-8-sig", errors="replace")


def load(target: str) -> Any:
    module, _, attribute = target.partition(":")
    return getattr(import_module(module), attribute) if attribute else import_module(module)


def install_command(extra: str) -> str:
    """The command that adds one of dispatch's own packages."""
    return f"dispatch add {extra}"


def install_hint(group: str, name: str) -> str | None:
    """Say how to get something that is not installed, if a meta-package names the extra that has it.

    It does so with an entry point `GROUP.NAME = EXTRA` under `dispatch.extras`.
    """
    extra = offered("extras").get(f"{group}.{name}")
    if not extra:
        return None
    return f"It is in the {extra} package. Run `{install_command(extra)}`."


def known_names(group: str) -> list[str]:
    """List the names under `dispatch.<group>` that are installed, or that a meta-package offers as extras."""
    extras = (name.partition(".") for name in offered("extras"))
    return sorted({*offered(group), *(name for of_group, _, name in extras if of_group == group)})
