"""The patch and the list of files that describe a session's work."""

import os
from pathlib import Path

from dispatch_core.sessions.record import FileChange
from dispatch_core.support.files import open_private
from dispatch_core.workspaces.changes import PATCH
from dispatch_core.workspaces.git import Git

_STATUS = {"A": "added", "D": "deleted", "R": "renamed"}


class PendingPatch:
    """A patch and its list of files, which git starts on at once."""

    def __init__(self, git: Git, base: str, result: str, patch: Path) -> None:
        self.path = patch
        with open_private(patch.with_suffix(".draft"), os.O_TRUNC) as file:
            self._writing = git.start(*PATCH, "-M", base, result, stdout=file)
        self._listing = git.start("diff-tree", "-r", "-M", "-z", "--raw", "--numstat", base, result)

    def finish(self) -> list[FileChange]:
        """Put the patch in place, and return its files."""
        listing = self._listing.output()
        self._writing.output()
        self.path.with_suffix(".draft").replace(self.path)
        return _file_changes(listing)


def _file_changes(listing: bytes) -> list[FileChange]:
    fields = iter(listing.decode(errors="backslashreplace").split("\0")[:-1])
    files: list[FileChange] = []
    awaiting_counts = iter(files)
    for field in fields:
        if field.startswith(":"):
            status = _STATUS.get(field.split()[-1][0], "modified")
            old_path = next(fields) if status == "renamed" else None
            files.append(FileChange(next(fields), status, old_path))
            continue
        change = next(awaiting_counts)
        added, removed, _ = field.split("\t", 2)
        if added != "-":
            change.added, change.removed = int(added), int(removed)
        if change.old_path:
            next(fields), next(fields)
    return files
