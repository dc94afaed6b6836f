"""What the installed toolchains say of the files that tools leave in a project."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from dispatch_core.toolchain.registry import installed
from dispatch_core.workspaces.limits import is_deepest

_toolchains = cache(installed)  # these functions are called for every path of a listing


def holds_dependencies(path: Path) -> bool:
    return any(toolchain.about.holds_dependencies(path) for toolchain in _toolchains())


def is_reusable_build(path: Path) -> bool:
    """Say whether a folder that verify built can stay for a run on other files, as its tool rebuilds what differs."""
    markers = (marker for toolchain in _toolchains() for marker in toolchain.about.reusable_build_markers)
    return not path.is_symlink() and any(os.path.isfile(path / marker) for marker in markers)


def is_cache(path: str) -> bool:
    """Say whether a file or folder is one that tools leave behind, and that no one misses."""
    return path.endswith(cache_names())


def cache_names() -> tuple[str, ...]:
    return tuple(name for toolchain in _toolchains() for name in toolchain.about.cache_files)


def build_folders() -> set[str]:
    return {name for toolchain in _toolchains() for name in toolchain.about.build_folders}


def is_never_recorded(path: str) -> bool:
    """Say whether a file lies in a folder that stays out of a patch, even if git does not ignore it."""
    return any(f"/{name}/" in f"/{path}" for toolchain in _toolchains() for name in toolchain.about.never_recorded)


def files_below(folder: Path) -> Iterator[Path]:
    """Yield all below `folder` but its folders and caches. No link is followed."""
    caches = cache_names()
    for at, folders, files in os.walk(folder):
        links = [name for name in folders if os.path.islink(os.path.join(at, name))]
        folders[:] = [name for name in folders if not name.endswith(caches)]
        if is_deepest(folder, at):
            folders.clear()
        yield from (Path(at, name) for name in (*files, *links))


def irreplaceable_files(root: Path, entry: str) -> Iterator[str]:
    """Yield the plain files at or below an ignored path, but for dependencies, builds and caches."""
    built, waiting = build_folders(), [entry.rstrip("/")]
    while waiting:
        path = waiting.pop()
        place = root / path
        if is_cache(path) or os.path.islink(place):
            continue
        if os.path.isfile(place):
            yield path
        elif not (place.name in built or holds_dependencies(place) or is_deepest(root, str(place))):
            with suppress(OSError):
                waiting += [f"{path}/{name}" for name in os.listdir(place)]
