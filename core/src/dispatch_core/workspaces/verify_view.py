"""Showing verify only what would be applied, and afterwards removing all that it left.

Files that are not in the commit are moved aside rather than deleted. Each step can be cut short by a
crash: `restore` finishes the job from whatever it finds.
"""

import filecmp
import os

from dispatch_core.support.files import is_inside, make_room, remove, restore_access, write_atomically
from dispatch_core.workspaces import dependencies
from dispatch_core.workspaces.git import joined, separated
from dispatch_core.workspaces.listing import ask_touched, really_modified
from dispatch_core.workspaces.setup_output import setup_output
from dispatch_core.workspaces.tool_files import holds_dependencies, is_reusable_build
from dispatch_core.workspaces.workspace import Workspace


def show_only(workspace: Workspace, commit: str, untracked: list[str]) -> list[str]:
    """Move aside all that is not in `commit`, as which the workspace was just recorded. Returns those paths."""
    included, edited = _edited_included_files(workspace), workspace.copies.edited()
    outdated = workspace.copies.outdated(workspace.repository.git, commit)
    not_to_be_seen = dict.fromkeys([*included, *edited, *outdated])
    moved = unrecorded_among(workspace, untracked)
    moved += [path for path in not_to_be_seen if is_inside(workspace.path, path)]
    if moved:
        workspace.aside.mkdir()
        write_atomically(workspace.aside / "paths", joined(moved))
        for number, path in enumerate(moved):
            (workspace.path / path).rename(workspace.aside / str(number))
    write_atomically(workspace.verifying_marker, commit.encode())
    dependencies.copy_in(included, workspace.relocation)
    workspace.copies.put_back([path for path in edited if path not in outdated])
    return moved


def switch(workspace: Workspace, tree: str) -> list[str]:
    """Remove what verify left, and show it other content. Returns the recorded files that it had rewritten."""
    rewritten = _remove_leftovers(workspace, keep_reusable_builds=True)
    workspace.check_out(tree, is_clean=not rewritten)
    workspace.copies.remove_outdated(workspace.repository.git, tree, change=workspace.verifying_marker.read_text())
    return rewritten


def restore(workspace: Workspace, was_switched: bool = True) -> list[str]:
    """Put the workspace back as the worker left it. Returns the recorded files that verify had rewritten."""
    rewritten = []
    if workspace.verifying_marker.exists():
        workspace.unlock()
        rewritten = _remove_leftovers(workspace)
        if rewritten or was_switched:
            workspace.check_out(workspace.verifying_marker.read_text(), is_clean=not rewritten)
        workspace.verifying_marker.unlink()
    if (workspace.aside / "paths").exists():
        for number, path in enumerate(separated((workspace.aside / "paths").read_bytes())):
            if os.path.lexists(workspace.aside / str(number)):
                (workspace.aside / str(number)).rename(make_room(workspace.path, path))
    remove(workspace.aside)
    return rewritten


def unrecorded_among(workspace: Workspace, untracked: list[str]) -> list[str]:
    """The paths that are neither in the commit nor provided by dispatch."""
    provided = set(workspace.provided).difference(setup_output(workspace).built)
    above_provided = {path[:end] for path in provided for end, character in enumerate(path) if character == "/"}
    pending = untracked + workspace.fetched_submodules()
    unrecorded = []
    for path in pending:  # which grows
        if path in provided or holds_dependencies(workspace.path / path):
            continue
        if path in above_provided and not (workspace.path / path).is_symlink():
            pending += [f"{path}/{name}" for name in os.listdir(workspace.path / path)]
        else:
            unrecorded.append(path)
    return unrecorded


def _edited_included_files(workspace: Workspace) -> list[str]:
    """The files from `.worktreeinclude` that no longer match the user's."""
    copies = set(dependencies.included_files(workspace.repository)).intersection(workspace.provided)
    _, different, missing = filecmp.cmpfiles(workspace.repository.root, workspace.path, copies, shallow=False)
    return different + missing


def _remove_leftovers(workspace: Workspace, keep_reusable_builds: bool = False) -> list[str]:
    """Delete what verify made, and mend the copied files. Returns the recorded files that it rewrote."""
    touched = ask_touched(workspace.git)
    leftovers = unrecorded_among(workspace, workspace.untracked())
    rewritten = really_modified(workspace.git, touched.items()[1::2])
    for path in leftovers:
        if keep_reusable_builds and is_reusable_build(workspace.path / path):
            continue
        try:
            remove(workspace.path / path)
        except PermissionError:  # of the folder that it is in
            restore_access(workspace.path)
            remove(workspace.path / path)
    workspace.copies.put_back(workspace.copies.edited())
    return rewritten
