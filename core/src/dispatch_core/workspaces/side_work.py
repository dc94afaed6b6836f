"""What a worker did with its own git: stashes, side branches and switches. Its git settings are never read."""

import re
from collections.abc import Iterator
from pathlib import Path

from dispatch_core.support.files import is_plain_file, read_tail
from dispatch_core.workspaces.changes import differences
from dispatch_core.workspaces.workspace import Workspace

_OBJECT = "[0-9a-f]{40,64}"
_DEEPEST_BRANCH = 10  # levels, as in `user/topic/fix`


def side_commits(workspace: Workspace) -> Iterator[tuple[str, str]]:
    """Yield the name and commit of the worker's stash and of each of its side branches.

    The refs that the workspace began with are packed, so a loose one is the worker's.
    """
    git_dir = workspace.path / ".git"
    branches = (path for level in range(1, _DEEPEST_BRANCH) for path in git_dir.glob("refs/heads" + "/*" * level))
    for path in (git_dir / "refs/stash", *branches):
        name = str(path.relative_to(git_dir))
        if re.fullmatch(_OBJECT, commit := _line_in(path)) and _line_in(git_dir / "HEAD") != f"ref: {name}":
            yield name.removeprefix("refs/").removeprefix("heads/"), commit


def undone_by_a_switch(workspace: Workspace, base: str, result: str) -> set[str]:
    """The paths at which the result lacks the user's work because the worker checked out or reset to another commit."""
    git, git_dir = workspace.repository.git, workspace.path / ".git"
    head = _line_in(git_dir / "HEAD").removeprefix("ref: ")
    if head.startswith("refs/heads/") and ".." not in head:
        head = _line_in(git_dir / head) or head
    if head == base or not re.fullmatch(rf"{_OBJECT}|refs/heads/[^\0]+", head):
        return set()
    fork = git.start("merge-base", base, head, env=_borrowing(workspace)).finish()[1].decode().strip()
    if fork in ("", base):
        return set()
    in_patch, own = ({entry.path for entry in differences(git, start, result)} for start in (base, fork))
    return in_patch - own


def _borrowing(workspace: Workspace) -> dict[str, str]:
    return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": str(workspace.path / ".git/objects")}


def _line_in(path: Path) -> str:
    return read_tail(path, 1000).strip() if is_plain_file(path) else ""


def fetch(workspace: Workspace, commit: str, base: str) -> None:
    """Copy a commit from the worker's objects to the store."""
    git, borrowing = workspace.repository.git, _borrowing(workspace)
    pack = git.start("pack-objects", "--revs", "--stdout", stdin=f"{commit}\n^{base}\n".encode(), env=borrowing)
    git("unpack-objects", "-q", "--strict", stdin=pack.output())
