"""A workspace's copies of the ignored files that it needs. They are the user's, so edits to them never count."""

import filecmp
import json
import os
import shutil
import zlib
from pathlib import Path

import msgspec

from dispatch_core.support.files import is_inside, is_plain_file, make_room, write_atomically
from dispatch_core.toolchain.files import Patterns
from dispatch_core.workspaces.git import Git, joined
from dispatch_core.workspaces.needed_files import NeededFiles
from dispatch_core.workspaces.repository import Repository
from dispatch_core.workspaces.tool_files import holds_dependencies


class _Copy(msgspec.Struct):
    made_from: tuple[str, ...]
    sources: int  # a checksum of the files that `made_from` matched in the checkout


class _Notes(msgspec.Struct):
    copies: dict[str, _Copy] = {}
    held_back: list[str] = []


class Copies:
    """The ignored files that were copied into one workspace.

    `folder` holds the notes on them, and an untouched original of each.
    """

    def __init__(self, workspace: Path, folder: Path) -> None:
        self.folder = folder
        self._workspace = workspace
        self._originals = folder / "originals"
        self._notes_file = folder / "notes.json"

    def bring(self, needed: NeededFiles, repository: Repository) -> list[str]:
        """Copy the files that the workspace lacks from the checkout, and return their paths."""
        files = [file for file in needed.safe if has_room(self._workspace, file.path)]
        notes = _Notes(held_back=[path for path in needed.held_back if not os.path.lexists(self._workspace / path)])
        if not (files or notes.held_back):
            return []
        self._originals.mkdir(parents=True)
        made_from = {file.made_from for file in files if file.made_from}
        sources = _checksums(repository.git, repository.visible_tree(), made_from) if made_from else {}
        for file in files:
            shutil.copy2(repository.root / file.path, make_room(self._workspace, file.path))
            if not holds_dependencies((self._workspace / file.path).parent):  # which an install may rewrite
                shutil.copy2(self._workspace / file.path, make_room(self._originals, file.path))
                notes.copies[file.path] = _Copy(file.made_from, sources.get(file.made_from, 0))
        self._write(notes)
        return [file.path for file in files]

    @property
    def held_back(self) -> list[str]:
        """The ignored files that the project seems to need, and that look like secrets or are too large."""
        return self._read().held_back

    def forget_rewritten(self) -> None:
        """After `setup`, leave alone each file that it wrote anew, as it is now that command's output."""
        notes = self._read()
        if rewritten := [path for path in notes.copies if not self._has_its_first_time(path)]:
            notes.copies = {path: copy for path, copy in notes.copies.items() if path not in rewritten}
            self._write(notes)

    def edited(self) -> list[str]:
        """Return the copies that were changed or deleted."""
        return [path for path in self._read().copies if not self._is_intact(path)]

    def outdated(self, git: Git, commit: str) -> list[str]:
        """Return the generated files whose sources are not the same in `commit` as they were in the checkout."""
        copies = {path: copy for path, copy in self._read().copies.items() if copy.made_from}
        sources = _checksums(git, commit, {copy.made_from for copy in copies.values()}) if copies else {}
        return [path for path, copy in copies.items() if sources[copy.made_from] != copy.sources]

    def remove_outdated(self, git: Git, tree: str, change: str) -> None:
        """For a run on `tree`, remove the generated files that fit neither it nor the change that it is compared with.

        One that fits the change stays, or the want of it alone would make the other tree fail.
        """
        if outdated := self.outdated(git, change):
            for path in set(outdated).intersection(self.outdated(git, tree)):
                make_room(self._workspace, path)

    def put_back(self, paths: list[str]) -> None:
        for path in paths:
            shutil.copy2(self._originals / path, make_room(self._workspace, path))

    def _is_there(self, path: str) -> bool:
        return is_inside(self._workspace, path) and is_plain_file(self._workspace / path)

    def _is_intact(self, path: str) -> bool:
        file = self._workspace / path
        return self._is_there(path) and os.access(file, os.R_OK) and filecmp.cmp(self._originals / path, file)

    def _has_its_first_time(self, path: str) -> bool:
        first = (self._originals / path).stat().st_mtime_ns
        return self._is_there(path) and (self._workspace / path).stat().st_mtime_ns == first

    def _read(self) -> _Notes:
        if not self._notes_file.exists():
            return _Notes()
        return msgspec.convert(json.loads(self._notes_file.read_bytes()), _Notes)

    def _write(self, notes: _Notes) -> None:
        """Through `json`, which unlike msgspec keeps file names that are not UTF-8."""
        write_atomically(self._notes_file, json.dumps(msgspec.to_builtins(notes)).encode())


def has_room(workspace: Path, path: str) -> bool:
    """Say whether a new path would take the place of nothing, and be reached through no link or file."""
    folders = [workspace / parent for parent in Path(path).parents[:-1]]
    is_blocked = any(folder.is_symlink() or folder.is_file() for folder in folders)
    return not (is_blocked or os.path.lexists(workspace / path))


def _checksums(git: Git, tree: str, all_globs: set[tuple[str, ...]]) -> dict[tuple[str, ...], int]:
    """Return, for each set of globs, a checksum of the files in `tree` that match it."""
    entries = git.start("ls-tree", "-r", "-z", "--full-tree", tree).items()
    checksums = {}
    for globs in all_globs:
        patterns = Patterns(globs)
        checksums[globs] = zlib.crc32(joined([entry for entry in entries if patterns.match(entry.partition("\t")[2])]))
    return checksums
