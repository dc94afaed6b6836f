"""`each`: the files that a task is repeated for."""

import os
from collections.abc import Iterable
from pathlib import PurePosixPath

from dispatch_core import api
from dispatch_flows.plans.file.plan import Group
from dispatch_flows.plans.file.schema import Spec
from dispatch_flows.plans.store.journal import Attempt


def paths_of(group: Group, repository: api.Repository, attempts: Iterable[Attempt]) -> list[str]:
    """List the files that the task is repeated for, relative to its folder."""
    paths = sorted({*_matching(group.spec, repository), *_migrated_away(group, repository, attempts)})
    if not paths:
        raise api.DispatchError(f"'each' matches no file: {', '.join(group.spec.each)}. Correct the pattern.")
    if odd := next((path for path in paths if not path.isprintable()), None):
        raise api.DispatchError(f"'each' matches {odd!r}, which is not valid text. Rename that file.")
    return paths


def _matching(spec: Spec, repository: api.Repository) -> list[str]:
    """Match the globs against the files that workers will see, so ignored ones are left out."""
    globs = [f":(glob){os.path.normpath(PurePosixPath(spec.cwd, _at_any_depth(pattern)))}" for pattern in spec.each]
    if spec.base:
        with repository.scratch_index() as git:
            git("read-tree", repository.resolve(spec.base) or "--empty")
            paths = git.start("ls-files", "-z", "--", *globs).items()
    else:
        listing = repository.git.start("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *globs)
        paths = [path for path in listing.items() if os.path.lexists(repository.root / path)]
    return [os.path.relpath(path, spec.cwd) for path in paths]


def _at_any_depth(pattern: str) -> str:
    """Make a glob with no folder match in every folder, as it does for `only`."""
    return f"**/{pattern}" if "/" not in pattern and "*" in pattern else pattern.lstrip("/")


def _migrated_away(group: Group, repository: api.Repository, attempts: Iterable[Attempt]) -> list[str]:
    """List the files that a passed task renamed or deleted. Once that is applied, the glob no longer finds them."""
    passed = (a.task for a in attempts if a.state == "passed" and a.removed_its_file_as == group.definition)
    paths = (task.removeprefix(f"{group.name}:") for task in passed if task.startswith(f"{group.name}:"))
    return [path for path in paths if not os.path.lexists(repository.root / group.spec.cwd / path)]
