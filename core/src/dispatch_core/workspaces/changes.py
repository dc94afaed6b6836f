"""What differs between two commits. Plumbing commands only, so the user's diff settings play no part."""

import io
import os
from collections.abc import Iterable, Iterator
from functools import lru_cache

from msgspec import Struct

from dispatch_core.workspaces.git import Git, Pending

PATCH = ("diff-tree", "-r", "--patch", "--binary", "--full-index", "--no-ext-diff", "--no-textconv")


class Entry(Struct):
    """A changed path, with what it held before."""

    path: str
    is_new: bool
    old_mode: str
    old_object: str
    new_object: str
    new_mode: str


def shown(path: str) -> str:
    """A file name as valid text, whatever its bytes."""
    return os.fsencode(path).decode(errors="backslashreplace")


def pathspecs(patterns: Iterable[str], folder: str = "", magic: str = "glob") -> list[str]:
    """Patterns relative to `folder`. One with a wildcard and no slash matches at any depth."""
    specs = []
    for pattern in patterns:
        anywhere = "**" if "/" not in pattern and "*" in pattern else ""
        path = os.path.normpath(os.path.join(folder, anywhere, pattern.lstrip("/")))
        specs += [f":({magic})**"] if path == "." else [f":({magic}){path}", f":({magic}){path}/**"]
    return specs


def ask_entries(git: Git, base: str, commit: str, specs: list[str], *options: str) -> Pending:
    return git.start("diff-tree", "-r", "-z", "--raw", "--no-renames", *options, base, commit, "--", *specs)


def entries(asked: Pending) -> list[Entry]:
    fields = asked.items()
    heads = (head[1:].split() for head in fields[::2])
    return [
        Entry(path, status == "A", old_mode, old_object, new_object, new_mode)
        for (old_mode, new_mode, old_object, new_object, status), path in zip(heads, fields[1::2], strict=True)
    ]


@lru_cache(maxsize=2)  # several steps of a verdict ask, and what two ids name never changes
def all_entries(git: Git, base: str, commit: str) -> tuple[Entry, ...]:
    """Every path that differs between two commits, given by their ids."""
    return tuple(entries(ask_entries(git, base, commit, [])))


def versions(git: Git, changes: list[Entry]) -> Iterator[tuple[Entry, bytes, bytes]]:
    """Yield each changed file with its content before and after. A file that is missing reads as empty."""
    names = "".join(f"{entry.old_object}\n{entry.new_object}\n" for entry in changes)
    batch = io.BytesIO(git.start("cat-file", "--batch", stdin=names.encode()).output() if changes else b"")

    def content() -> bytes:
        size = batch.readline().split()[-1]
        return b"" if size == b"missing" else batch.read(int(size) + 1)[:-1]

    return ((entry, content(), content()) for entry in changes)
