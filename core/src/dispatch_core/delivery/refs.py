"""Moving the user's branch, and bringing their index along."""

import time
from typing import BinaryIO

from dispatch_core.delivery.journal import RefMove
from dispatch_core.delivery.users_git import NO_HOOKS, UsersGit
from dispatch_core.support.errors import Conflict, DispatchError
from dispatch_core.workspaces.changes import differences
from dispatch_core.workspaces.git import joined
from dispatch_core.workspaces.repository import Repository

_UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
_INDEX_PATIENCE = 1.0  # seconds; an editor's `git status` holds the index for a moment


def head_ref(repository: Repository) -> str:
    """Return the branch that is checked out, or HEAD if that is detached."""
    return UsersGit(repository.root).run("symbolic-ref", "--quiet", "HEAD")[1] or "HEAD"


def new_branch_ref(repository: Repository, name: str) -> str:
    exit_code, checked, _ = UsersGit(repository.root).run("check-ref-format", "--branch", name)
    if exit_code or checked != name:
        raise DispatchError(f"'{name}' is not a valid branch name. Choose another branch name.")
    ref = f"refs/heads/{name}"
    for other in UsersGit(repository.root)("for-each-ref", "--format=%(refname)", "refs/heads").splitlines():
        if f"{other}/".startswith(f"{ref}/") or ref.startswith(f"{other}/"):
            taken = other.removeprefix("refs/heads/")
            raise DispatchError(f"A branch named '{taken}' already exists. Choose another branch name.")
    return ref


def refuse_unless_head_can_move(repository: Repository, old: str | None, new: str) -> None:
    if any((repository.git_dir / name).exists() for name in _UNDER_WAY):
        raise DispatchError("A merge, rebase, cherry-pick or revert is in progress. Finish it, and try again.")
    _wait_for_index(repository)
    _index_after(repository, old, new)


def _wait_for_index(repository: Repository) -> None:
    deadline = time.monotonic() + _INDEX_PATIENCE
    while (repository.git_dir / "index.lock").exists():
        if time.monotonic() > deadline:
            raise DispatchError("Another git command is using the index. Let it finish, and try again.")
        time.sleep(0.02)


def _index_after(repository: Repository, old: str | None, new: str) -> tuple[str, str]:
    """Return the index's tree, and that tree with the move merged in, so that what the user has staged stays so."""
    with repository.copied_index() as git:
        staged = git("write-tree")
    try:
        return staged, repository.transplant(old or repository.git("mktree"), new, onto=staged)
    except Conflict as conflict:
        raise Conflict(f"{conflict} You have staged other edits there.", conflict.paths) from None


def move_ref(repository: Repository, move: RefMove, reason: str, lock: BinaryIO) -> None:
    """Move the ref, unless someone else has moved it meanwhile."""
    UsersGit(repository.root)(*NO_HOOKS, "update-ref", "-m", reason, move.ref, move.new, move.old or "", lock=lock)


def was_made(repository: Repository, move: RefMove) -> bool:
    """Whether the ref was moved, also if the user has committed on top since."""
    git = UsersGit(repository.root)

    def holds(commit: str) -> bool:
        return git.run("merge-base", "--is-ancestor", commit, move.ref)[0] == 0

    if move.is_backward and move.old and holds(move.old):
        return False
    return holds(move.new)


def update_index(repository: Repository, move: RefMove, lock: BinaryIO) -> None:
    """Make the index follow a move of HEAD. Doing so twice changes nothing more."""
    if not move.is_checked_out or repository.resolve("HEAD") != move.new:
        return
    try:
        staged, wanted = _index_after(repository, move.old, move.new)
    except Conflict:
        return  # the user has staged those files anew since
    changed = differences(repository.git, staged, wanted)
    if wanted != repository.tree(move.new):
        repository.copy_to_own_git(repository.commit(wanted, move.new))
    # Removals come first, to make room where a file and a folder trade places.
    lines = [f"{one.new_mode} {one.new_object}\t{one.path}" for one in sorted(changed, key=lambda one: one.new_mode)]
    git = UsersGit(repository.root)
    _wait_for_index(repository)
    git(*NO_HOOKS, "update-index", "-z", "--index-info", stdin=joined(lines), lock=lock)
    git.run(*NO_HOOKS, "update-index", "-q", "--refresh", lock=lock)
