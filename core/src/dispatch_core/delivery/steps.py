"""One rename in the user's checkout, and how to take it back.

Each step has a slot in a private folder on the same file system. The slot holds the new file before the step and the
user's file after it. So nothing is overwritten, undoing needs no disk space, and after a crash the slot tells whether
the step was taken.
"""

import hashlib
import os
import stat
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from dispatch_core.support.errors import Conflict
from dispatch_core.support.text import name_some
from dispatch_core.system.renames import exchange, rename_new
from dispatch_core.workspaces.changes import shown

EMPTY_FOLDER, FULL_FOLDER = "empty folder", "full folder"
_PLACE_HAS_CHANGED = (FileExistsError, FileNotFoundError, NotADirectoryError)

Fingerprint = str | None  # None where nothing is


class SavedMeanwhile(Conflict):
    """The user changed a file after the merge had read it."""

    def __init__(self, *paths: str) -> None:
        names = [shown(path) for path in paths]
        super().__init__(f"Another program kept saving {name_some(names)}. Let it finish, and try again.", names)


def fingerprint(path: Path) -> Fingerprint:
    """Describe what is at `path` by content, since two saves can have the same size and time."""
    try:
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode):
            return f"link {os.readlink(path)}"
        if stat.S_ISDIR(mode):
            return FULL_FOLDER if os.listdir(path) else EMPTY_FOLDER
        if not stat.S_ISREG(mode):
            return "special file"
        with path.open("rb") as file:
            return f"file {mode:o} {hashlib.file_digest(file, 'sha256').hexdigest()}"
    except (FileNotFoundError, NotADirectoryError):
        return None


def fingerprint_in(root: Path, path: str) -> Fingerprint:
    """Like `fingerprint`, but what lies behind a link is not in the checkout."""
    return fingerprint(root / path) if _is_direct(root / path) else None


def _is_direct(path: Path) -> bool:
    return os.path.realpath(path.parent) == str(path.parent)


class Step(Struct):
    """Adds, removes or replaces one file, link or empty folder. Both paths are relative to the checkout."""

    path: str
    slot: str
    old: Fingerprint
    new: Fingerprint

    def take(self, root: Path) -> None:
        """Raise `SavedMeanwhile` if the path did not hold `old`. The caller must then call `take_back`."""
        path, slot = root / self.path, root / self.slot
        # An addition needs no look, as `rename_new` refuses to overwrite.
        if not _is_direct(path) or (self.old and fingerprint(path) != self.old):
            raise SavedMeanwhile(self.path)
        try:
            if self.old is None:
                rename_new(slot, path)
            elif self.new is None:
                os.rename(path, slot)
            else:
                exchange(slot, path)
        except _PLACE_HAS_CHANGED:
            raise SavedMeanwhile(self.path) from None
        # A save between the look and the rename is now in the slot.
        if fingerprint(slot) != self.old:
            raise SavedMeanwhile(self.path)

    def take_back(self, root: Path) -> None:
        """Undo as much of the step as was taken. A file that the user has saved since stays as they saved it."""
        path, slot = root / self.path, root / self.slot
        if not (slot.parent.is_dir() and _is_direct(path)):
            return
        if self.old and self.new:
            self._exchange_back(path, slot)
            return
        with suppress(FileNotFoundError, NotADirectoryError):
            if os.path.samestat(path.lstat(), slot.lstat()):  # `rename_new` was cut short
                slot.unlink()
        if self.new and not os.path.lexists(slot) and fingerprint(path) == self.new:
            os.rename(path, slot)
        if self._is_the_users(slot):
            with suppress(*_PLACE_HAS_CHANGED):
                rename_new(slot, path)

    def _exchange_back(self, path: Path, slot: Path) -> None:
        if self._is_the_users(slot) and fingerprint(path) == self.new:
            exchange(slot, path)
        # A save between that look and the exchange is now in the slot.
        if self._is_the_users(slot) and fingerprint(path) == self.old:
            exchange(slot, path)

    def _is_the_users(self, slot: Path) -> bool:
        return fingerprint(slot) not in (None, self.new)
