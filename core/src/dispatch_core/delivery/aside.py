"""Making a commit that no branch of the user's will hold, such as one to push."""

import tempfile
from pathlib import Path

from msgspec import Struct

from dispatch_core.delivery.commit_hooks import Hooks, find_hooks
from dispatch_core.delivery.committing import Draft, commit_elsewhere
from dispatch_core.delivery.users_git import NO_HOOKS, UsersGit
from dispatch_core.support import places
from dispatch_core.workspaces.changes import differences
from dispatch_core.workspaces.repository import Repository


class MadeCommit(Struct):
    id: str
    warnings: list[str]


def commit_aside(
    repository: Repository, tree: str, parent: str, message: str, *, no_verify: bool = False
) -> MadeCommit:
    """Commit `tree` in the user's repository with their hooks, identity and signature, and move no ref.

    A hook may rewrite files, so the commit's tree can differ. One that `tree` would change is not run.
    """
    changed = differences(repository.git, repository.resolve("HEAD") or parent, tree)
    hooks = find_hooks(repository, changed, no_verify)
    # post-commit would look for the commit at HEAD.
    hooks = Hooks(hooks.folder, [name for name in hooks.to_run if name != "post-commit"], hooks.skipped)
    draft = Draft(parent, repository.commit(tree, parent), message, hooks)
    # Housekeeping removes a folder of this name that a kill has left behind.
    with tempfile.TemporaryDirectory(prefix=".index-", dir=places.state_folder("work")) as folder:
        try:
            commit, _ = commit_elsewhere(repository, draft, None, Path(folder))
        finally:
            for checkout in Path(folder).iterdir():
                UsersGit(repository.root).run(*NO_HOOKS, "worktree", "remove", "--force", "--force", str(checkout))
    return MadeCommit(commit, hooks.warnings)
