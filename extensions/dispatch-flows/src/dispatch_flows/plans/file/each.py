"""`each`: the files that a task is repeated for."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePosixPath

from dispatch_core import api
from dispatch_flows.plans.file.batches import pack
from dispatch_flows.plans.file.plan import Group
from dispatch_flows.plans.file.schema import Spec
from dispatch_flows.plans.store.journal import Attempt


class Files:
    """The files that a task would see: those of a commit or else of the checkout, less the ignored ones."""

    def __init__(self, repository: api.Repository, commit: str | None = None) -> None:
        self._repository, self._commit = repository, commit

    def matching(self, spec: Spec) -> dict[str, int]:
        """Return the size of each file that `each` matches, by its path from the task's folder."""
        patterns = (_at_any_depth(pattern) for pattern in api.expand_braces(spec.each))
        globs = [f":(glob){os.path.normpath(PurePosixPath(spec.cwd, pattern))}" for pattern in patterns]
        sizes = self._in_commit(self._commit, globs) if self._commit else self._in_checkout(globs)
        return {os.path.relpath(path, spec.cwd): size for path, size in sizes.items()}

    def has(self, path: str) -> bool:
        if self._commit:
            return os.path.normpath(path) in self._committed_paths
        return os.path.lexists(self._repository.root / path)

    @cached_property
    def _committed_paths(self) -> set[str]:
        return set(self._repository.git.start("ls-tree", "-r", "-z", "--name-only", str(self._commit)).items())

    def _in_checkout(self, globs: list[str]) -> dict[str, int]:
        asked = ("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *globs)
        paths = filter(self.has, self._repository.git.start(*asked).items())
        return {path: os.lstat(self._repository.root / path).st_size for path in paths}

    def _in_commit(self, commit: str, globs: list[str]) -> dict[str, int]:
        git = self._repository.git
        # ls-tree takes no globs, so the files are listed as a change from nothing.
        fields = git.start("diff-tree", "-r", "-z", "--raw", git("mktree"), commit, "--", *globs).items()
        objects = "".join(f"{entry.split()[3]}\n" for entry in fields[::2])
        sizes = git("cat-file", "--batch-check=%(objectsize)", stdin=objects.encode()).splitlines()
        return {path: int(size) for path, size in zip(fields[1::2], sizes, strict=True) if size.isdigit()}


def batches_of(group: Group, files: Files, attempts: Sequence[Attempt], also: Sequence[str] = ()) -> list[list[str]]:
    """List the files of each of the group's tasks. `attempts` are the group's, and `also` count although gone."""
    sizes = files.matching(group.spec)
    if odd := next((path for path in sizes if not path.isprintable()), None):
        raise api.DispatchError(f"'each' matches {odd!r}, which is not valid text. Rename that file.")
    gone = [path for path in (*_migrated_away(group, attempts), *also) if not files.has(f"{group.spec.cwd}/{path}")]
    return pack(group, dict.fromkeys(gone, 0) | sizes, attempts)


def no_match(spec: Spec) -> str:
    return f"'each' matches no file: {', '.join(spec.each)}. Correct the pattern."


def _at_any_depth(pattern: str) -> str:
    """Make a glob with no folder match in every folder, as it does for `only`."""
    return f"**/{pattern}" if "/" not in pattern and "*" in pattern else pattern.lstrip("/")


def _migrated_away(group: Group, attempts: Sequence[Attempt]) -> list[str]:
    """List the files that a passed task renamed or deleted. Once that is applied, the glob no longer finds them."""
    passed = (attempt for attempt in attempts if attempt.state == "passed")
    return [path for attempt in passed if attempt.removed_its_file_as == group.definition for path in attempt.paths]
