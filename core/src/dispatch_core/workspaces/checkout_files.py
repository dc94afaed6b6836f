"""The files that the user sees in the checkout, as toolchains read them."""

import os
from functools import cached_property

from dispatch_core.workspaces.repository import Repository
from dispatch_core.workspaces.tree_files import as_text


class CheckoutFiles:
    """The `Files` of a snapshot that is yet to be taken: tracked or not, but not ignored."""

    def __init__(self, repository: Repository) -> None:
        self._git = repository.own_git
        self._root = repository.root

    @cached_property
    def paths(self) -> frozenset[str]:
        listed = self._git.start("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        deleted = self._git.start("ls-files", "-z", "--deleted")
        return frozenset(listed.items()).difference(deleted.items())

    def read(self, path: str) -> str:
        file = self._root / path
        return as_text(file.read_bytes()) if os.path.normpath(path) in self.paths and file.is_file() else ""

    def mention(self, text: str) -> bool:
        return self._git.start("grep", "--untracked", "-qIiF", "-e", text).finish()[0] == 0
