"""Finding the user's commit hooks, and which of them may run."""

import os
from pathlib import Path

from msgspec import Struct

from dispatch_core.delivery.hazards import named_by_toolchains
from dispatch_core.delivery.scripts import hooks_folder, paths_run_by
from dispatch_core.delivery.self_running import is_hook_setting
from dispatch_core.settings.load import load_settings
from dispatch_core.workspaces.changes import Entry, shown
from dispatch_core.workspaces.repository import Repository

NOT_RUN = "Your hooks"  # how each warning of a skipped hook begins
COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")
_STARTED_BY_HOOKS = ("post-checkout", "post-index-change", "reference-transaction")  # as when one stashes
_VERIFYING = ("pre-commit", "commit-msg")  # what `git commit --no-verify` skips


class Hooks(Struct):
    folder: Path
    to_run: list[str]
    warnings: list[str]  # why the others do not run


def why_no_hook_runs() -> str | None:
    """Hooks run outside the sandbox and may start the worker's code, so only a person's own command runs them."""
    if (os.isatty(0) and os.isatty(2)) or load_settings().unattended_hooks:
        return None
    return (
        "no person at a terminal asked for it, and hooks run outside the sandbox. "
        "To allow that: dispatch config set unattended_hooks true"
    )


def find_hooks(repository: Repository, patch: list[Entry], no_verify: bool) -> Hooks:
    """Sort the commit hooks as they are before the patch lands."""
    changed = [one.path for one in patch]
    reasons = named_by_toolchains(repository.git, patch)
    hooks = Hooks(hooks_folder(repository), [], [])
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
            hooks.warnings.append(f"{NOT_RUN} ({name}) did not run, because the patch changes {shown(causes[0])}.")
        elif is_installed:
            hooks.to_run.append(name)
    if hooks.to_run and (reason := why_no_hook_runs()):
        hooks.warnings.append(f"{NOT_RUN} ({', '.join(hooks.to_run)}) did not run, because {reason}")
        hooks.to_run = []
    return hooks
