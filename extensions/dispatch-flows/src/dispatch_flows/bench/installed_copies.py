"""Noticing that a commit's work is among the installed packages, which a worker must be able to read."""

import os
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from dispatch_core import api
from dispatch_flows.bench.commits import Commit

_FOREIGN_FOLDERS = {"vendor", "_vendor", "vendored", "third_party"}
_TELLING_LINE = 12  # characters; shorter lines are in any file


class InstalledCopies:
    """A project is there if it was installed as a copy, or if one of its own dependencies depends on it."""

    def __init__(self, suite: api.Suite) -> None:
        self._suite = suite

    def with_work_of(self, commit: Commit) -> str | None:
        """Return an installed file that is a version of a changed one, and has most of the lines added to that."""
        for path in commit.lines:
            is_own_code = _FOREIGN_FOLDERS.isdisjoint(path.lower().split("/")) and not self._suite.is_check(path)
            if not is_own_code or not (namesakes := self._by_name.get(os.path.basename(path))):
                continue
            after = self._lines_at(commit.id, path)
            added = after - self._lines_at(commit.parent, path)
            for file in namesakes if added else ():
                with suppress(OSError):
                    lines = _telling_lines(Path(file).read_bytes())
                    if len(added & lines) > len(added) / 2 and len(after & lines) > len(after) / 2:
                        return file
        return None

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        sources = self._suite.source_endings()
        files = defaultdict(list)
        for top in self._suite.dependency_folders():
            for folder, _, names in os.walk(top):
                for name in names:
                    if name.endswith(sources):
                        files[name].append(f"{folder}/{name}")
        return files

    def _lines_at(self, commit: str, path: str) -> set[bytes]:
        return _telling_lines(self._suite.repository.git.start("cat-file", "blob", f"{commit}:{path}").finish()[1])


def _telling_lines(content: bytes) -> set[bytes]:
    return {line for line in map(bytes.strip, content.splitlines()) if len(line) >= _TELLING_LINE}
