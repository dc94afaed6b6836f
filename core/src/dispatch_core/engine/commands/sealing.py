"""Keeping from a sealed session every version of the project but the one in its workspace."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from dispatch_core.engine.commands.reach import object_folders
from dispatch_core.sandbox.policy import Access, Policy
from dispatch_core.support import places
from dispatch_core.workspaces.repository import Repository
from dispatch_core.workspaces.tool_files import holds_dependencies, is_cache

_STATE_WITH_CODE = ("stores", "sessions", "work", "spare", "extensions")


class Seal:
    """Closes the checkout, its other worktrees, its history, and what dispatch keeps of any session.

    Only their dependency folders and the session's `own` folders stay as they were.
    """

    def __init__(self, repository: Repository, own: Sequence[Path]) -> None:
        listed = repository.own_git.start("worktree", "list", "--porcelain", "-z").items()
        worktrees = [line.removeprefix("worktree ") for line in listed if line.startswith("worktree ")]
        self._checkouts = {repository.root, *(Path(os.path.realpath(path)) for path in worktrees)}
        history = [repository.git_dir, repository.common_dir, *object_folders(repository)]
        state = [*map(places.state_folder, _STATE_WITH_CODE), places.caches_for(repository.root)]
        self._closed = self._checkouts | {Path(os.path.realpath(path)) for path in (*history, *state)}
        self._own = own

    def applied_to(self, policy: Policy) -> Policy:
        """Return the policy without whatever opens a closed folder, even if the user's config grants it."""
        rules: dict[Path, Access] = {}
        for path, access in policy.granting("hidden", self._closed - set(self._own)).rules.items():
            if access == "hidden" or any(map(path.is_relative_to, self._own)):
                rules[path] = access
            elif any(map(path.is_relative_to, self._closed)):
                if self._is_in_dependencies(path):
                    rules[path] = "read"
            elif any(folder.is_relative_to(path) for folder in self._closed):
                rules[path] = "read"  # Landlock cannot hide anything inside a folder that may be written
            else:
                rules[path] = access
        # A tool's cache among the dependencies holds what it made of the checkout's code.
        lent = [path for path, access in rules.items() if access == "read" and self._is_in_dependencies(path)]
        caches = [entry for folder in lent if folder.is_dir() for entry in folder.iterdir() if is_cache(entry.name)]
        return replace(policy, rules=rules).granting("hidden", caches)

    def _is_in_dependencies(self, path: Path) -> bool:
        if path.is_relative_to(places.state()) or not any(map(path.is_relative_to, self._checkouts)):
            return False
        for folder in (path, *path.parents):
            if folder in self._closed:
                break
            if holds_dependencies(folder):
                return True
        return False
