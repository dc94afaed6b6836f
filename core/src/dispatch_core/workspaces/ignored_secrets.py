"""Which of a checkout's ignored files the sandbox hides."""

import os
from collections import deque
from contextlib import suppress
from pathlib import Path

from dispatch_core.support.secrets import is_secret_file, start_of
from dispatch_core.toolchain.registry import installed
from dispatch_core.workspaces import tool_files

_MOST_UNSEEN = 40  # entries that are hidden without a look; each takes a mount, which costs about a millisecond
_MOST_NAMES = 5000
_MOST_SEARCHED = 200


def hidden_from_workspace(root: Path, ignored: list[str]) -> list[Path]:
    """A workspace has copies of all that it needs but dependencies, so the rest of what is ignored can be hidden."""
    unneeded = [path for path in _candidates(root, ignored) if not _has_dependencies_inside(path)]
    if len(unneeded) > _MOST_UNSEEN:
        return secrets_among(root, ignored)
    holders = set(_candidates(root, ignored)).difference(unneeded)
    return unneeded + secrets_among(root, [str(path.relative_to(root)) for path in holders])


def secrets_among(root: Path, entries: list[str], *, by_name_only: bool = False) -> list[Path]:
    """Return the files and folders, at or below these entries, that look like secrets. Shallow ones are tried first."""
    sources = tuple(ending for toolchain in installed() for ending in toolchain.about.sources)
    built = tool_files.build_folders() | {".git"}
    waiting = deque(sorted(_candidates(root, entries), key=lambda path: len(path.parts)))
    secrets, names_left, searches_left = [], _MOST_NAMES, _MOST_SEARCHED
    while waiting:
        path = waiting.popleft()
        is_source = path.name.endswith(sources)
        if by_name_only and is_source:
            continue
        if is_secret_file(path.name, b"", is_generated=True):
            secrets.append(path)
        elif path.is_dir():
            if path.name not in built and names_left > 0:
                with suppress(OSError):
                    names = sorted(os.listdir(path))[:names_left]
                    names_left -= len(names)
                    waiting += _candidates(path, names)
        elif path.is_file() and not by_name_only:
            content = start_of(path) if searches_left > 0 else b""
            searches_left -= 1
            if is_secret_file(path.name, content, is_generated=is_source or b"\0" in content):
                secrets.append(path)
    return secrets


def _candidates(folder: Path, entries: list[str]) -> list[Path]:
    """Without caches, dependencies and links. What a link leads to has its own rule."""
    caches = tool_files.cache_names()
    paths = (folder / entry for entry in entries if not entry.rstrip("/").endswith(caches))
    return [path for path in paths if not (os.path.islink(path) or tool_files.holds_dependencies(path))]


def _has_dependencies_inside(path: Path) -> bool:
    """Git names only the outermost folder in which everything is ignored, which may hold such a folder."""
    try:
        return any(tool_files.holds_dependencies(path / name) for name in os.listdir(path)[:_MOST_UNSEEN])
    except OSError:
        return False
