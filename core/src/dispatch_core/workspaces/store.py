"""Where dispatch keeps its commits for one repository: a bare git repository of its own, in the state folder.

The store reads the user's objects, and copies those that a pinned commit needs, since the user may prune them.
Never run `git gc` in it: that would drop each copy of which the user still has the original.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dispatch_core.support import places
from dispatch_core.support.files import remove, write_atomically
from dispatch_core.system.locks import locked
from dispatch_core.workspaces.git import Git

_LAST_COPIED = "last-copied"  # a pin, from which the next commit is likely to differ little
_LIST_OBJECTS = ("rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin")
_DAY = 86400


def store_for(common_dir: Path, object_format: str) -> Path:
    return places.state() / "stores" / f"{places.name_for(common_dir)}-{object_format}.git"


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.objects = path / "objects"
        self._pins = path / "refs/dispatch"
        self._copied = path / "copied"  # an empty file for each commit that needs none of the user's objects

    @property
    def git(self) -> Git:
        """Git in the store alone, where pins can be named as `refs/dispatch/NAME`."""
        return Git(self.path, self.path)

    def exists(self) -> bool:
        return (self.path / "HEAD").exists()

    @contextmanager
    def creating(self, object_format: str) -> Iterator[None]:
        """Lay the store out. It exists only once the block has ended, so a block that is cut short runs again."""
        places.state_folder("stores")
        for folder in (self.objects / "info", self.objects / "pack", self._pins):
            folder.mkdir(parents=True, exist_ok=True)
        config = f"[core]\nrepositoryformatversion = 1\nbare = true\n[extensions]\nobjectformat = {object_format}\n"
        write_atomically(self.path / "config", f"{config}preciousObjects = true\n[gc]\nauto = 0\n".encode())
        yield
        write_atomically(self.path / "HEAD", b"ref: refs/heads/none\n")

    def borrow_from(self, objects: Path) -> None:
        """Read the user's objects from this folder, besides those of earlier places that still exist."""
        if objects == self.objects:  # a folder outside git is tracked in its store
            return
        listing = self.objects / "info/alternates"
        known = listing.read_bytes().splitlines() if listing.exists() else []
        wanted = list(dict.fromkeys([*filter(os.path.isdir, known), os.fsencode(objects)]))
        if wanted != known:
            write_atomically(listing, b"".join(folder + b"\n" for folder in wanted))

    def pins(self, prefix: str = "") -> dict[str, str]:
        """The commit of each pin below `prefix`, by its name."""
        found = {}
        for path in (self._pins / prefix).rglob("[!.]*"):
            with suppress(IsADirectoryError, FileNotFoundError):
                found[str(path.relative_to(self._pins))] = path.read_text().strip()
        return found

    def pin(self, name: str, commit: str, git: Git, parent: str | None = None) -> None:
        """Keep a commit under a name, whatever the user does to their repository. `git` must see their refs.

        Naming its only `parent` saves work, where that was pinned before.
        """
        with locked(self.path / "lock"):
            if not (self._copied / commit).exists():
                last = self._pins / _LAST_COPIED
                if parent and (self._copied / parent).exists():
                    needed = git(*_LIST_OBJECTS, stdin=_lines([commit, f"^{parent}"])).split()
                else:
                    needed = self._objects_of([commit], git, without=last.read_text().split() if last.exists() else [])
                self._pack([name for name in needed if not self._is_loose(name)], git)
                self._write_pin(_LAST_COPIED, commit)
                self._copied.mkdir(exist_ok=True)
                (self._copied / commit).touch()
            self._write_pin(name, commit)

    def unpin(self, prefix: str) -> None:
        remove(self._pins / prefix)

    def compact(self, git: Git) -> None:
        """Once a day, drop the objects that no pin needs. Those of the last day stay, as a run may yet pin them."""
        stamp = self.path / "HEAD"
        if time.time() - stamp.stat().st_mtime < _DAY:
            return
        with locked(self.path / "lock"):
            stamp.touch()
            # Git renews the time of an object or a pack that it would have written again.
            old = [path for path in self.objects.glob("[0-9a-f][0-9a-f]/*") if _is_old(path)]
            old += [path for path in self.objects.glob("pack/*.pack") if _is_old(path)]
            if not old:
                return
            remove(self._copied)
            pack = self._pack(self._objects_of(list(self.pins().values()), git, without=[]), git)
            for path in old:
                if _is_old(path) and path.stem != f"pack-{pack}":
                    for part in sorted(path.parent.glob(f"{path.stem}*")):  # the index first
                        part.unlink()

    def _objects_of(self, commits: list[str], git: Git, without: list[str]) -> list[str]:
        """The commits' files, and all of their history that is on no remote."""
        trees = [f"{commit}^{{tree}}" for commit in commits] + [f"^{commit}^{{tree}}" for commit in without]
        files = git(*_LIST_OBJECTS, stdin=_lines(trees)).split()
        ends = [*commits, *(f"^{commit}" for commit in without)]
        history = git.start(*_LIST_OBJECTS, "--boundary", "--not", "--remotes", stdin=_lines(ends))
        # Its listing stops short where the user has already pruned an old commit, which costs no file.
        earlier = [name.removeprefix("-") for name in history.finish()[1].decode().split()]
        return [name for name in dict.fromkeys([*commits, *files, *earlier]) if name not in without]

    def _is_loose(self, name: str) -> bool:
        return os.path.exists(f"{self.objects}/{name[:2]}/{name[2:]}")

    def _pack(self, names: list[str], git: Git) -> str | None:
        if not names:
            return None
        return git("pack-objects", "--quiet", "--window=0", str(self.objects / "pack/pack"), stdin=_lines(names))

    def _write_pin(self, name: str, commit: str) -> None:
        """Write a pin as a plain file, which git reads as a ref. `git update-ref` could leave a lock behind."""
        (self._pins / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self._pins / name, f"{commit}\n".encode())


def _lines(items: list[str]) -> bytes:
    return "".join(f"{item}\n" for item in items).encode()


def _is_old(path: Path) -> bool:
    return time.time() - path.stat().st_mtime > _DAY
