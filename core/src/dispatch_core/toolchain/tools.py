"""How a toolchain gives its build tools the user's settings and downloads, in a sandbox that hides the originals."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core.support.globs import matches_any
from dispatch_core.support.secrets import holds_credential


class Seed(Struct):
    """Downloads of the user's, which appear at `target` as links to the read-only originals."""

    source: Path  # a file or a folder
    target: Path  # below `downloads` or `output`
    copied: tuple[str, ...] = ()  # patterns for the names of files that the tool rewrites
    skipped: tuple[str, ...] = ()  # patterns for names, or for whole paths
    is_final: bool = False  # whether the folder never changes, so that it is looked through only once
    links_folders: bool = False  # whether each entry is linked whole, as the tool never adds to one


class ToolSetup(Struct, kw_only=True):
    """What the core is to lay out before a sandboxed command starts."""

    files: dict[Path, str] = {}  # below `settings`, `downloads` or `output`
    variables: dict[str, str] = {}
    seeds: list[Seed] = []
    readable: list[Path] = []  # must cover the source of each seed
    releases: list[Path] = []  # the project's own packages below those, if `UserTools.hides_releases`


class UserTools(Struct, kw_only=True):
    """The user's side, and the three folders that a toolchain may fill."""

    env: Mapping[str, str]  # the user's own variables
    checkout: Path
    project_files: Callable[[str], list[Path]]  # the checkout's files of that name, at any depth
    with_credentials: bool  # whether the user has allowed the registries' credentials
    settings: Path  # read-only in the sandbox, and removed when the run ends
    downloads: Path  # writable, and shared by the project's workers or by its checks; `About.cache_variables` lead here
    output: Path  # writable, and for one tree alone
    checks_downloads: Path | None = None  # for a worker: the `downloads` of `setup` and verify, which it can read
    hides_releases: bool = False  # as for a bench's worker, which must find no later version of the project

    def place(self, variable: str, default: str) -> Path:
        """Return the path in one of the user's variables, or else `default` below their home folder."""
        return Path(os.path.expanduser(self.env.get(variable) or f"~/{default}"))

    def without_credentials(self) -> "UserTools":
        """For a file below `downloads`, which runs that may have no credentials read too."""
        return replace(self, with_credentials=False)

    def kept(self, settings: Mapping[str, Any], harmless: Iterable[str], credentials: Iterable[str] = ()) -> Any:
        """Return the settings whose keys match a pattern. The key of a nested table's entry is `table.entry`."""
        patterns = [pattern.lower() for pattern in (*harmless, *(credentials if self.with_credentials else ()))]
        return self._kept(settings, "", patterns) or {}

    def _kept(self, value: Any, key: str, patterns: list[str]) -> Any:
        if isinstance(value, Mapping):
            entries = {name: self._kept(entry, f"{key}.{name}", patterns) for name, entry in value.items()}
            return {name: entry for name, entry in entries.items() if entry is not None} or None
        if isinstance(value, list):
            return [entry for item in value if (entry := self._kept(item, key, patterns)) is not None] or None
        if not matches_any(key[1:].lower(), patterns):
            return None
        if self.with_credentials or not isinstance(value, str):
            return value
        value = re.sub(r"(https?://)[^/\s]*@", r"\1", value)
        return None if holds_credential(value) else value


def read_settings(path: Path) -> str:
    """Return the text of a settings file, which is empty if it cannot be read."""
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def read_toml_settings(path: Path) -> dict[str, Any]:
    """Return the tables of a settings file, or none if it is missing or not TOML."""
    if not (text := read_settings(path)):
        return {}
    import tomllib

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return {}


def read_pairs(path: Path, separator: str = "=", nested: bool = True) -> dict[str, str]:
    """Return the entries of a file of `key=value` lines. Indented ones count only with `nested`."""
    wanted = (line for line in read_settings(path).splitlines() if nested or not line[:1].isspace())
    lines = (line.strip().partition(separator) for line in wanted)
    return {key.strip(): value.strip() for key, found, value in lines if found and not key.startswith(("#", ";"))}


def as_pairs(settings: Mapping[str, str]) -> str:
    return "".join(f"{key}={value}\n" for key, value in settings.items())


def local_paths(values: Iterable[object]) -> list[Path]:
    """Return the files and folders that these settings name, such as a certificate or a mirror on disk."""
    words = (word.strip("\"'").removeprefix("file://") for value in values for word in re.split(r"[\s,|]", str(value)))
    paths = (Path(os.path.expanduser(word)) for word in words if word.startswith(("/", "~/")))
    return [path for path in paths if not Path.home().is_relative_to(path)]
