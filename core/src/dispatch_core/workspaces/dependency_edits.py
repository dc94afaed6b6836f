"""Finding what a worker changed by hand in a workspace's dependency folders. No patch would carry it."""

from pathlib import Path

from dispatch_core.toolchain.registry import in_use
from dispatch_core.workspaces.tool_files import files_below, holds_dependencies
from dispatch_core.workspaces.workspace import Workspace


def edited_dependencies(workspace: Workspace, untracked: list[str]) -> list[str]:
    """Return the files in dependency folders that were written after `setup`, and not by an installer."""
    paths = dict.fromkeys(workspace.path / path for path in (*untracked, *workspace.provided))
    folders = [path for path in paths if path.is_dir() and not path.is_symlink() and holds_dependencies(path)]
    ready_at = workspace.ready_at
    edited: set[Path] = set()
    for folder in folders:
        # A worker can forge any time but the change time.
        if written := [file for file in files_below(folder) if file.lstat().st_ctime_ns > ready_at]:
            toolchains = in_use([], [folder])
            edited.update(
                toolchains.gather("workspace", "dispatch_edited_dependencies", folder=folder, written=written)
            )
    return sorted(str(file.relative_to(workspace.path)) for file in edited)
