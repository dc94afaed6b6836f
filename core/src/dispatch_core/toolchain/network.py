"""How a toolchain learns which registries the user's tools are set to use."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol


class Tools(Protocol):
    """The user's programs and registries. A question that fails has an empty answer."""

    def find(self, program: str) -> Path | None:
        """Return the real path of a program on PATH. One inside the checkout is never found."""

    def run(self, argv: Sequence[str]) -> str:
        """Run a program in an empty folder, where no project's settings apply, and return its output."""

    def get(self, url: str) -> str:
        """Return the first megabyte of a page, or the URL that it redirects to."""


def urls_in(*texts: object) -> list[str]:
    """Return the HTTP and HTTPS URLs in the texts."""
    return re.findall(r"https?://[^\s\"'<>,|()\\]+", "\n".join(map(str, texts)))


def config_home(env: Mapping[str, str], home: Path) -> Path:
    return Path(env.get("XDG_CONFIG_HOME") or home / ".config")


def settings_texts(paths: Iterable[Path | str | None]) -> list[str]:
    """Return the texts of those files that exist. A relative path would lead into the project, so it is passed over."""
    texts = []
    for path in paths:
        if path and os.path.isabs(path):
            with suppress(OSError):
                texts.append(Path(path).read_text("utf-8-sig", errors="replace"))
    return texts


def settings_tables(paths: Iterable[Path | str | None]) -> list[dict[str, Any]]:
    """Return the contents of those TOML files that exist and are sound."""
    tables = []
    for text in settings_texts(paths):
        import tomllib

        with suppress(tomllib.TOMLDecodeError):
            tables.append(tomllib.loads(text))
    return tables


def values_under(table: object, keys: Sequence[str]) -> list[object]:
    """Return the values that those keys have, at any depth of nested tables and lists."""
    if isinstance(table, list):
        return [value for item in table for value in values_under(item, keys)]
    if not isinstance(table, dict):
        return []
    found = [value for key, value in table.items() if key in keys]
    return found + values_under([value for key, value in table.items() if key not in keys], keys)
