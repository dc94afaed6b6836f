"""Finding a session's repository again after it was moved, or its linked worktree removed."""

from pathlib import Path

from dispatch_core.engine.held import HeldSession
from dispatch_core.workspaces.repository import Repository


def follow_move(held: HeldSession) -> bool:
    """If the session's checkout is gone and the current folder is in the same project, carry on there."""
    spec, old, base = held.spec, held.spec.repository, held.meta.base
    if not (old and base) or old.exists() or not (here := Repository.find(Path.cwd())):
        return False
    if spec.in_place and here.common_dir == old.common_dir:
        return False  # its edits went with the worktree that they were made in
    moved = old.moved_to(here)
    if not (moved and (here.common_dir == old.common_dir or _shares_history(moved, base))):
        return False
    spec.first_root = spec.first_root or spec.root
    spec.alias, spec.root, spec.repository = spec.root, moved.root, moved
    vars(held).pop("workspace", None)  # it knows the old place
    held.record.repository, held.record.workspace = str(moved.root), str(held.folder.path)
    held.save()
    return True


def _shares_history(repository: Repository, base: str) -> bool:
    """Whether the checkout has the commit that the session started from, or one before it."""
    _, ancestors, _ = repository.git.start("rev-list", "--max-count=1000", base).finish()
    if not repository.resolve("HEAD"):
        return len(ancestors.split()) == 1  # it had no commit then either
    found = repository.own_git("cat-file", "--batch-check=%(objecttype)", stdin=ancestors)
    return "commit" in found.split()
