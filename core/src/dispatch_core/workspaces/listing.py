"""What an index holds, and where its work tree differs."""

import re

from dispatch_core.workspaces.git import Git, Pending

_GITLINK = " 160000 "


def ask_touched(git: Git) -> Pending:
    """Start listing the index's files that may have changed, by their status and path. It enters no submodule."""
    return git.start("diff-files", "-z", "--name-status", "--no-renames", "--ignore-submodules=dirty")


def really_modified(git: Git, paths: list[str]) -> list[str]:
    """Leave out of what `ask_touched` listed the files that still hold what the index does."""
    if not paths:
        return []
    modified = set(git.start("ls-files", "-z", "--modified").items())
    return [path for path in paths if path in modified]


class Listing:
    """The entries of an index and, if `with_changes`, how the work tree differs from them."""

    def __init__(self, git: Git, *, with_changes: bool = True) -> None:
        self._git = git
        self.deleted: list[str] = []
        self.touched: list[str] = []  # perhaps changed, as their times or sizes have
        asked = ask_touched(git) if with_changes else None
        others = ["--others", "--exclude-standard"] if with_changes else []
        listed = git.start("ls-files", "-z", "--stage", "-v", *others)
        # One string with a NUL before each entry: searching it is far faster than a loop over its entries.
        self._text = "\0" + listed.text()
        self.complaints = listed.complaints
        end = self._text.find("\0", self._text.rfind("\0? ") + 1) if "\0? " in self._text else 0  # they come first
        self.untracked = [entry[2:] for entry in self._text[:end].split("\0")[1:]]
        if asked:
            fields = asked.items()
            self.complaints += asked.complaints
            for path, status in dict(zip(fields[1::2], fields[::2], strict=True)).items():
                (self.deleted if status == "D" else self.touched).append(path)

    def marked(self) -> list[tuple[str, str]]:
        """The tag and path of each entry that is assume-unchanged (lower case) or skip-worktree (S)."""
        none = self._text.count("\0H ") + len(self.untracked) + 1 == self._text.count("\0")
        return [] if none else re.findall(r"\0([a-zS]) [^\t]+\t([^\0]+)", self._text)

    def filled_submodules(self) -> list[str]:
        paths = re.findall(rf"\0.{_GITLINK}[^\t]+\t([^\0]+)", self._text) if _GITLINK in self._text else []
        folders = {path: self._git.folder / path for path in paths}
        return [path for path, at in folders.items() if at.is_dir() and not at.is_symlink() and any(at.iterdir())]
