"""Finding the keys that a worker was given in the files that it changed.

A key is kept only as a mark, by which it can be recognised. So the search also works after a crash, and in a later
session that merges the work.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dispatch_core.delivery.blobs import pieces
from dispatch_core.support.files import write_atomically
from dispatch_core.workspaces.changes import Entry
from dispatch_core.workspaces.git import Git

_START = 3  # bytes of a key that are kept, to tell where to compare its digest


class Mark(NamedTuple):
    start: bytes
    length: int
    digest: str

    @classmethod
    def of(cls, key: bytes) -> "Mark":
        import hashlib  # slow to load, and a worker on a login has no key

        return cls(key[:_START], len(key), hashlib.sha256(key).hexdigest())

    def is_in(self, data: bytes) -> bool:
        at = data.find(self.start)
        while at >= 0 and Mark.of(data[at : at + self.length]) != self:
            at = data.find(self.start, at + 1)
        return at >= 0


def read_marks(folder: Path) -> set[Mark]:
    marks = set()
    with suppress(FileNotFoundError):
        for file in folder.glob("[!.]*"):
            start, length = file.read_text().split()
            marks.add(Mark(bytes.fromhex(start), int(length), file.name))
    return marks


def add_marks(folder: Path, marks: Iterable[Mark]) -> None:
    """Keep each mark in a file of its own, so that several sessions can add to one folder at once."""
    for mark in marks:
        folder.mkdir(mode=0o700, exist_ok=True)
        write_atomically(folder / mark.digest, f"{mark.start.hex()} {mark.length}".encode())


def keys_added(git: Git, changed: list[Entry], marks: set[Mark]) -> dict[str, set[Mark]]:
    """Return the files that hold a key which they did not hold before, with those keys."""
    if not marks:
        return {}
    after = _search(git, {one.new_object for one in changed if one.has_new_file}, marks)
    suspects = [one for one in changed if after[one.new_object]]
    before = _search(git, {one.old_object for one in suspects if one.has_old_file}, marks)
    return {one.path: added for one in suspects if (added := after[one.new_object] - before[one.old_object])}


def _search(git: Git, blobs: set[str], marks: set[Mark]) -> defaultdict[str, set[Mark]]:
    found: defaultdict[str, set[Mark]] = defaultdict(set)
    overlap = max(mark.length for mark in marks)
    previous, data = "", b""
    for blob, piece in pieces(git, list(blobs)):
        data = data[-overlap:] + piece if blob == previous else piece
        previous = blob
        found[blob].update(mark for mark in marks if mark.is_in(data))
    return found
