"""Which ignored files the sandbox hides, in a folder that a job reads where it lies.

What cannot be searched in a moment is hidden unread.
"""

import os
from pathlib import Path

from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import MEGABYTE
from dispatch_core.support.secrets import is_secret_file, start_of
from dispatch_core.toolchain.registry import installed
from dispatch_core.workspaces import tool_files

_MOST_NAMES = 5000  # inside ignored folders
_MOST_TEXT = 20 * MEGABYTE  # which takes about two seconds
_MOST_TEXT_IN_FOLDERS = 2 * MEGABYTE  # less, as a folder is hidden with one mount
_MOST_HIDDEN = 1000  # each takes a mount, and their time grows with the square of their number


class TooManyToHide(DispatchError):
    pass


def secrets_among(root: Path, entries: list[str], *, by_name_only: bool = False, builds: bool = False) -> list[Path]:
    """Return the files and folders, at or below these entries, that may be secrets.

    A job that `builds` here keeps the folders that a build fills.
    """
    search = _Search(by_name_only, tool_files.build_folders() if builds else set())
    paths = _candidates(root, entries)
    # Git also lists the parts of a folder that only its own `.gitignore` ignores.
    listed = set(paths)
    paths = [path for path in paths if listed.isdisjoint(path.parents)]
    paths.sort(key=lambda path: (path.is_dir(), len(path.parts)))
    hidden = [secret for path in paths for secret in search.secrets_at(path)]
    if len(hidden) > _MOST_HIDDEN:
        raise TooManyToHide(
            f"{root} has {len(hidden):,} scattered ignored files that may hold secrets, and the sandbox can hide "
            f"{_MOST_HIDDEN:,}. Move them into one ignored folder, or use a workspace: `dispatch run` with no "
            "--in-place, and with --read-only for a question."
        )
    return hidden


class _Search:
    def __init__(self, by_name_only: bool, spared_folders: set[str]) -> None:
        self._by_name_only = by_name_only
        self._spared_folders = spared_folders | {".git"}
        self._sources = tuple(ending for toolchain in installed() for ending in toolchain.about.sources)
        # Outside git the folders are the project itself, so many more names are worth their time.
        self._names_left = _MOST_NAMES * 10 if by_name_only else _MOST_NAMES
        self._text_left = _MOST_TEXT

    def secrets_at(self, top: Path) -> list[Path]:
        """Return the secrets at or below a path, or the path itself if there is too much to search."""
        secrets, waiting = [], [top]
        names_before = self._names_left
        if top.is_dir():  # these come last
            self._text_left = min(self._text_left, _MOST_TEXT_IN_FOLDERS)
        for path in waiting:  # which grows
            if self._by_name_only and path.name.endswith(self._sources):
                continue
            if is_secret_file(path.name, b"", is_generated=True) or path.is_socket():
                secrets.append(path)
            elif path.is_dir() and path.name not in self._spared_folders:
                names = _names_in(path)
                self._names_left -= len(names)
                if self._names_left < 0:
                    self._names_left = names_before // 2  # or one large folder would hide all the small ones
                    return [top]
                waiting += _candidates(path, names)
            elif path.is_file() and not self._by_name_only:
                content = start_of(path)
                is_binary = b"\0" in content
                if not is_binary:
                    if len(content) > self._text_left:
                        return [top]
                    self._text_left -= len(content)
                if is_secret_file(path.name, content, is_generated=is_binary or path.name.endswith(self._sources)):
                    secrets.append(path)
        return secrets


def _names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def _candidates(folder: Path, entries: list[str]) -> list[Path]:
    """Without caches, dependencies and links. What a link leads to has its own rule."""
    caches = tool_files.cache_names()
    paths = (folder / entry for entry in entries if not entry.rstrip("/").endswith(caches))
    return [path for path in paths if not (os.path.islink(path) or tool_files.holds_dependencies(path))]
