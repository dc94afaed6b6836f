"""Installing anew the dependencies that a worker may have edited, so that verify sees what the user will have."""

import os

from dispatch_core.engine.commands.runner import CommandRunner
from dispatch_core.sessions.meta import Commands
from dispatch_core.support.files import remove
from dispatch_core.workspaces import dependencies, verify_view
from dispatch_core.workspaces.changes import shown
from dispatch_core.workspaces.dependency_edits import EditedFolder
from dispatch_core.workspaces.tree_files import TreeFiles
from dispatch_core.workspaces.workspace import Workspace


def reinstall(workspace: Workspace, commit: str, edited: list[EditedFolder], runner: CommandRunner) -> str | None:
    """Replace each folder that has an install command, in a workspace that shows `commit`. Say what verify will see.

    If an install fails, the workspace borrows the user's packages again.
    """
    commands = {folder.path: folder.install_command for folder in edited if folder.install_command}
    if not commands:
        return None
    _remove_all(workspace, list(commands))
    note = f"Verify ran on a new install of {shown(next(iter(commands)))}, since no patch holds an edit there."
    for path, command in commands.items():
        if (workspace.path / path).exists():  # the install at the top of a monorepo has made it
            continue
        result = runner.run(Commands([command], os.path.dirname(path) or "."), "install")
        if result.status != "passed":
            _remove_all(workspace, list(commands))
            ignored = [entry.rstrip("/") for entry in workspace.ignored_in_checkout.items()]
            files = TreeFiles(workspace.repository.git, commit)
            dependencies.borrow(ignored, files, workspace.toolchains, workspace.relocation)
            note = f"A new install of {shown(path)} failed, so verify had only the checkout's packages: {result.log}"
            break
    verify_view.switch(workspace, commit)  # what an install script built would be there for the change alone
    return note


def _remove_all(workspace: Workspace, paths: list[str]) -> None:
    for path in paths:
        remove(workspace.path / path)
