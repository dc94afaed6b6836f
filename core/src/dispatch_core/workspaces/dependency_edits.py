"""Finding what a worker changed by hand in a workspace's dependency folders. No patch would carry it."""

from msgspec import Struct

from dispatch_core.support.files import is_inside
from dispatch_core.toolchain.registry import in_use
from dispatch_core.workspaces.tool_files import files_below, holds_dependencies
from dispatch_core.workspaces.workspace import Workspace


class EditedFolder(Struct):
    path: str
    files: list[str]  # written after `setup`, and not known to be an installer's
    install_command: str | None  # makes the folder anew


def edited_dependencies(workspace: Workspace, untracked: list[str]) -> list[EditedFolder]:
    """Return the dependency folders that the worker may have edited, each before those that lie deeper."""
    root, ready_at = workspace.path, workspace.ready_at
    edited = []
    for path in dict.fromkeys(path.rstrip("/") for path in (*untracked, *workspace.provided)):
        folder = root / path
        if not (is_inside(root, path) and folder.is_dir() and not folder.is_symlink() and holds_dependencies(folder)):
            continue
        # A worker can forge any time but the change time.
        if not (written := [file for file in files_below(folder) if file.lstat().st_ctime_ns > ready_at]):
            continue
        toolchains = in_use([], [folder])
        if files := toolchains.gather("workspace", "dispatch_edited_dependencies", folder=folder, written=written):
            commands = toolchains.call("workspace", "dispatch_install_command", folder=folder, root=root)
            names = sorted(str(file.relative_to(root)) for file in files)
            edited.append(EditedFolder(path, names, commands[0] if commands else None))
    return sorted(edited, key=lambda folder: folder.path.count("/"))
