"""What the installed packages offer to dispatch, without importing any of them."""

import os
import sys
from importlib import import_module
from typing import Any

from dispatch_core.support.memo import remembered

_Groups = dict[str, dict[str, str]]
_known: dict[tuple[tuple[str, int], ...], _Groups] = {}


def installation_stamp() -> tuple[tuple[str, int], ...]:
    """Changes whenever a package is installed, upgraded or removed."""
    return tuple((folder, os.stat(folder).st_mtime_ns) for folder in sys.path if os.path.isdir(folder))


def _scan() -> _Groups:
    from importlib.metadata import distributions

    groups: _Groups = {}
    for distribution in distributions():
        for point in distribution.entry_points:
            if point.group.startswith("dispatch."):
                groups.setdefault(point.group, {}).setdefault(point.name, point.value)
    return groups


def offered(group: str) -> dict[str, str]:
    """Names and targets under `dispatch.<group>`. Remembered, as importing the scanner is slow."""
    stamp = installation_stamp()
    if stamp not in _known:
        _known[stamp] = remembered("entry-points", stamp, _Groups, _scan)
    return _known[stamp].get(f"dispatch.{group}", {})


def load(target: str) -> Any:
    module, _, attribute = target.partition(":")
    return getattr(import_module(module), attribute) if attribute else import_module(module)


def install_command(extra: str) -> str:
    """How to add one of the repository's packages, for the way dispatch was installed."""
    if os.path.exists(os.path.join(sys.prefix, "uv-receipt.toml")):
        return f'uv tool install --force ".[{extra}]" (with the extras you have now)'
    if os.path.exists(os.path.join(sys.prefix, "pipx_metadata.json")):
        return f'pipx install --force ".[{extra}]"'
    return f'pip install ".[{extra}]"'


def install_hint(group: str, name: str) -> str | None:
    """Say how to get something that is not installed, if a meta-package names the extra that has it.

    It does so with an entry point `GROUP.NAME = EXTRA` under `dispatch.extras`.
    """
    extra = offered("extras").get(f"{group}.{name}")
    if not extra:
        return None
    return f"It is in the {extra} package. In dispatch's repository, run {install_command(extra)}"


def known_names(group: str) -> list[str]:
    """List the names under `dispatch.<group>` that are installed, or that a meta-package offers as extras."""
    extras = (name.partition(".") for name in offered("extras"))
    return sorted({*offered(group), *(name for of_group, _, name in extras if of_group == group)})
