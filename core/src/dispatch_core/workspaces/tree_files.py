"""The files of a commit or a tree, read from git's store, and the toolchains that they call for."""

import os
from functools import lru_cache
from pathlib import Path

from dispatch_core.toolchain.registry import Toolchains, in_use
from dispatch_core.workspaces.git import Git


class TreeFiles:
    """The `Files` that toolchains are given. `tree` is an object id, not a name."""

    def __init__(self, git: Git, tree: str) -> None:
        self._git = git
        self._tree = tree

    @property
    def paths(self) -> frozenset[str]:
        return _paths(self._git, self._tree)

    def read(self, path: str) -> str:
        path = os.path.normpath(path)
        if path not in self.paths:
            return ""
        return as_text(self._git.start("cat-file", "blob", f"{self._tree}:{path}").finish()[1])

    def mention(self, text: str) -> bool:
        return self._git.start("grep", "-qIiF", "-e", text, self._tree).finish()[0] == 0


@lru_cache(maxsize=4)  # several steps of a run ask, and what an id names never changes
def _paths(git: Git, tree: str) -> frozenset[str]:
    return frozenset(git.start("ls-tree", "-r", "-z", "--name-only", "--full-tree", tree).items())


def as_text(content: bytes) -> str:
    """Decode a project's file, without its byte-order mark and with plain line ends."""
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def toolchains_at(folder: Path, git: Git | None) -> Toolchains:
    """Return the toolchains that are in use in a folder, by what is at its top and what git's index has for it."""
    recorded = git.start("ls-files", "-z").items() if git else []
    top = list(os.scandir(folder))
    return in_use([*recorded, *(entry.name for entry in top)], [Path(entry) for entry in top if os.path.isdir(entry)])
