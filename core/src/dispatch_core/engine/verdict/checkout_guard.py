"""Keeping verify from testing the user's checkout in place of the change, as a script with its absolute path would."""

import filecmp
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from dispatch_core.checks.checkout_paths import scripts_that_leave
from dispatch_core.checks.edits import CheckRules
from dispatch_core.checks.paths import CheckPaths
from dispatch_core.engine.commands.shell import Shell
from dispatch_core.sandbox.policy import Policy
from dispatch_core.sessions.meta import Spec
from dispatch_core.support.files import is_inside, is_plain_file
from dispatch_core.support.text import name_some
from dispatch_core.toolchain.registry import installed
from dispatch_core.workspaces.changes import all_entries, shown
from dispatch_core.workspaces.tool_files import holds_dependencies
from dispatch_core.workspaces.tree_files import TreeFiles
from dispatch_core.workspaces.workspace import Workspace

_MOST_HIDDEN = 100  # each is a mount or a rule, and one that a test needs is enough


@contextmanager
def guarding_checkout(spec: Spec, shell: Shell, base: str | None, commit: str | None) -> Iterator[str | None]:
    """Within the block, the shell's commands cannot reach the user's version of the code that changed.

    It yields why verify cannot test the change, if that is so. Verify must then not pass.
    """
    workspace = shell.folder
    if not (isinstance(workspace, Workspace) and base and commit):
        yield None
        return
    rules = CheckRules(spec.root, spec.verify.lines, spec.verify.folder)
    files = TreeFiles(workspace.repository.git, commit)
    leaving = scripts_that_leave(rules, files, workspace.toolchains, workspace.relocation)
    policy = shell.policy
    # Tools read their settings from the home folder, even where it is the checkout.
    may_cover = not Path.home().resolve().is_relative_to(spec.root)
    differing = workspace.unlike_checkout = _differing_files(workspace, base, commit)
    problem = None
    if policy and may_cover and leaving and spec.enforcer == "bubblewrap":
        shell.policy = _with_workspace_at_checkout(policy, workspace)
    elif leaving and differing:
        problem = (
            f"{name_some(list(map(shown, leaving)))} goes to {spec.root} by its absolute path, so it would test your "
            "files and not the change. Make that path relative, or pass --in-place."
        )
    elif policy and may_cover:
        shell.policy = policy.granting("hidden", _code_among(differing, workspace))
    try:
        yield problem
    finally:
        shell.policy, workspace.unlike_checkout = policy, []


def _with_workspace_at_checkout(policy: Policy, workspace: Workspace) -> Policy:
    """Return a policy that shows the workspace at the checkout's path.

    The user's dependency folders stay in sight there, since the workspace's own lead to them.
    """
    checkout = workspace.repository.root
    borrowed = [checkout / path for path in workspace.provided if holds_dependencies(checkout / path)]
    # The user's manifests, which are lent with those folders, would cover the change's.
    names = installed().manifests
    manifests = {path for path in policy.rules if path.name in names and path.is_relative_to(checkout)}
    rules = {path: rule for path, rule in policy.rules.items() if path not in manifests}
    return replace(policy, rules=rules).replacing(checkout, workspace.path).granting("read", borrowed)


def _differing_files(workspace: Workspace, base: str, commit: str) -> list[str]:
    """Return the changed paths at which the checkout does not hold what the workspace does."""
    checkout, differing = workspace.repository.root, []
    for entry in all_entries(workspace.repository.git, base, commit):
        theirs, ours = checkout / entry.path, workspace.path / entry.path
        if is_inside(checkout, entry.path) and is_plain_file(theirs):
            if not (is_plain_file(ours) and filecmp.cmp(theirs, ours, shallow=False)):
                differing.append(entry.path)
        elif ours.exists() != theirs.exists():
            differing.append(entry.path)
    return differing


def _code_among(paths: list[str], workspace: Workspace) -> list[Path]:
    """Leave out manifests and settings, which borrowed packages read from the folders above their own."""
    checks = CheckPaths(workspace.toolchains)
    manifests = workspace.toolchains.manifests
    code = [path for path in paths if Path(path).name not in manifests and not checks.is_harness(path)]
    root = workspace.repository.root
    code = [path for path in code if is_inside(root, path) and is_plain_file(root / path)]
    code.sort(key=checks.is_test)
    return [root / path for path in code[:_MOST_HIDDEN]]
