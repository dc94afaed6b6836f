"""Finding the user's commit hooks, and which of them a patch has changed."""

import os
from pathlib import Path

from msgspec import Struct

from dispatch_core.delivery.hazards import named_by_toolchains
from dispatch_core.delivery.scripts import hooks_folder, paths_run_by
from dispatch_core.delivery.self_running import is_hook_setting
from dispatch_core.workspaces.changes import Entry, shown
from dispatch_core.workspaces.repository import Repository

COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
_STARTED_BY_HOOKS = ("post-checkout", "post-index-change", "reference-transaction")  # as when one stashes
_VERIFYING = ("pre-commit", "commit-msg")  # what `git commit --no-verify` skips


class Hooks(Struct):
    folder: Path
    to_run: list[str]
    skipped: dict[str, str]  # each hook that must not run, with the path by which the patch changes it

    @property
    def warnings(self) -> list[str]:
        return [
            f"Your {hook} hook did not run, because the patch changes {shown(path)}."
            for hook, path in self.skipped.items()
        ]


def find_hooks(repository: Repository, patch: list[Entry], no_verify: bool) -> Hooks:
    """Sort the commit hooks as they are before the patch lands."""
    changed = [one.path for one in patch]
    reasons = named_by_toolchains(repository.git, patch)
    hooks = Hooks(hooks_folder(repository), [], {})
    # A hook manager's settings are read by a program, so which hook they affect cannot be seen from here.
    for_any_hook = [path for path in changed if reasons.get(path) == "git hook" or is_hook_setting(path)]
    for name in _STARTED_BY_HOOKS:
        reached = paths_run_by(hooks.folder / name, repository.root)
        for_any_hook += [path for path in changed if path.casefold() in reached]
    for name in COMMIT_HOOKS:
        if no_verify and name in _VERIFYING:
            continue
        reached = paths_run_by(hooks.folder / name, repository.root)
        causes = [path for path in changed if path.casefold() in reached]
        is_installed = os.access(hooks.folder / name, os.X_OK)
        if is_installed:
            causes += for_any_hook
        if causes:
            hooks.skipped[name] = causes[0]
        elif is_installed:
            hooks.to_run.append(name)
    return hooks
