"""What differs between two commits. Plumbing commands only, so the user's diff settings play no part."""

import io
import os
from collections.abc import Iterable, Iterator
from functools import lru_cache

from msgspec import Struct

from dispatch_core.workspaces.git import Git, Pending

PATCH = ("diff-tree", "-r", "--patch", "--binary", "--full-index", "--no-ext-diff", "--no-textconv")
ABSENT, LINK, SUBMODULE = "000000", "120000", "160000"  # modes


class Entry(Struct):
    """A path at which two trees differ, with what each has there."""

    path: str
    old_mode: str
    new_mode: str
    old_object: str
    new_object: str

    @property
    def is_new(self) -> bool:
        return self.old_mode == ABSENT

    @property
    def has_old_file(self) -> bool:
        return self.old_mode not in (ABSENT, SUBMODULE)

    @property
    def has_new_file(self) -> bool:
        return self.new_mode not in (ABSENT, SUBMODULE)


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
    return [Entry(path, *head[1:].split()[:4]) for head, path in zip(fields[::2], fields[1::2], strict=True)]


def differences(git: Git, before: str, after: str) -> list[Entry]:
    return entries(ask_entries(git, before, after, []))


@lru_cache(maxsize=2)  # several steps of a verdict ask, and what two ids name never changes
def all_entries(git: Git, base: str, commit: str) -> tuple[Entry, ...]:
    """Every path that differs between two commits, given by their ids."""
    return tuple(differences(git, base, commit))


def versions(git: Git, changes: list[Entry]) -> Iterator[tuple[Entry, bytes, bytes]]:
    """Yield each changed file with its content before and after. A file that is missing reads as empty."""
    names = "".join(f"{entry.old_object}\n{entry.new_object}\n" for entry in changes)
    batch = io.BytesIO(git.start("cat-file", "--batch", stdin=names.encode()).output() if changes else b"")

    def content() -> bytes:
        size = batch.readline().split()[-1]
        return b"" if size == b"missing" else batch.read(int(size) + 1)[:-1]

    return ((entry, content(), content()) for entry in changes)
