"""Which of a checkout's ignored files the sandbox hides."""

import os
from collections import Counter, deque
from contextlib import suppress
from pathlib import Path

from dispatch_core.support.secrets import is_secret_file, start_of
from dispatch_core.toolchain.registry import installed
from dispatch_core.workspaces import tool_files

_MANY = 40
_MOST_MOUNTS = 400  # which take half a second for each command; that time grows with the square of their number
_MOST_NAMES = 5000
_MOST_SEARCHED = 200


def hidden_from_workspace(root: Path, ignored: list[str]) -> list[Path]:
    """A workspace has copies of all that it needs but dependencies, so the rest of what is ignored can be hidden."""
    unneeded = []
    for path in _candidates(root, ignored):
        if _has_dependencies_inside(path):
            unneeded += _candidates(path, os.listdir(path))
        else:
            unneeded.append(path)
    built = _build_output(unneeded)
    hidden = _as_many_as_can_be_hidden([path for path in unneeded if path not in built])
    left_in_sight = set(unneeded).difference(hidden)
    return hidden + secrets_among(root, sorted(str(path.relative_to(root)) for path in left_in_sight))


def _as_many_as_can_be_hidden(paths: list[Path]) -> list[Path]:
    """A folder takes a mount for each entry that is hidden in it, or for each of the others if those are fewer."""
    if len(paths) <= _MOST_MOUNTS:
        return paths
    counts = Counter(path.parent for path in paths)
    affordable, mounts = set(), 0
    for folder in sorted(counts, key=lambda folder: len(folder.parts)):
        needed = min(counts[folder], max(_MANY, len(os.listdir(folder)) - counts[folder]))
        if mounts + needed <= _MOST_MOUNTS:
            affordable.add(folder)
            mounts += needed
    return [path for path in paths if path.parent in affordable]


def _build_output(ignored: list[Path]) -> set[Path]:
    """Find what a build left in many places, such as `dist` in each package, or `NAME.o` beside each `NAME.c`."""
    names, build_folders = Counter(path.name for path in ignored), tool_files.build_folders()
    folders = {path for path in ignored if path.name in build_folders and names[path.name] > _MANY}
    endings = Counter(path.suffix for path in ignored)
    many = [path for path in ignored if path.suffix and endings[path.suffix] > _MANY and path.is_file()]
    sources: set[tuple[Path, str]] = set()
    all_ignored = set(ignored)
    for folder in {path.parent for path in many}:
        with suppress(OSError):
            sources.update((folder, path.name.split(".")[0]) for path in folder.iterdir() if path not in all_ignored)
    return folders | {path for path in many if (name := path.name.split(".")[0]) and (path.parent, name) in sources}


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
        return any(tool_files.holds_dependencies(path / name) for name in os.listdir(path)[:_MANY])
    except OSError:
        return False
