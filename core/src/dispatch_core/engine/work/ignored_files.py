"""Keeping the files that git ignores, which no commit holds: the user's in place, and the worker's in a workspace."""

import filecmp
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from dispatch_core.engine.commands.shell import Shell
from dispatch_core.engine.held import HeldSession
from dispatch_core.support.files import MEGABYTE, make_room, remove, restore_access
from dispatch_core.support.text import name_some
from dispatch_core.workspaces import verify_view
from dispatch_core.workspaces.changes import shown
from dispatch_core.workspaces.copies import has_room
from dispatch_core.workspaces.setup_output import setup_output
from dispatch_core.workspaces.tool_files import files_below, irreplaceable_files
from dispatch_core.workspaces.user_folder import UserFolder
from dispatch_core.workspaces.workspace import Workspace

_MOST_COPIES = 5000
_MOST_BYTES = 200 * MEGABYTE
_MOST_READ_ONLY = 200  # each is a mount
_KEPT = "ignored-files"  # in a session's home


@contextmanager
def guarding_ignored(held: HeldSession, shell: Shell) -> Iterator[None]:
    """During a turn in place, keep a copy of the user's ignored files. What is too much to copy is read-only."""
    folder, policy = shell.folder, shell.policy
    if not (isinstance(folder, UserFolder) and held.meta.commit):
        yield
        return
    root, copies = folder.path, held.session.folder / f"ignored-{held.record.turns}"
    copied, unguarded = _copy(root, folder.ignored(), copies)
    if policy and held.spec.enforcer != "landlock":  # which cannot close a part of a writable folder
        unguarded = [entry for entry in unguarded if policy.access_to(root / entry) != "hidden"]
        shell.policy = policy.granting("read", [root / entry for entry in unguarded[:_MOST_READ_ONLY]])
        unguarded = unguarded[_MOST_READ_ONLY:]
    if unguarded:
        held.record.warn(f"No copy is kept of these ignored files: {name_some(list(map(shown, unguarded)), 3)}.")
    try:
        yield
    finally:
        shell.policy = policy
        held.record.warn(_keep_changed(root, copied, copies))


def _copy(root: Path, ignored: list[str], copies: Path) -> tuple[list[str], list[str]]:
    """Copy each ignored file or folder that is within the limits. Returns the copied files, and the other entries."""
    copied: list[str] = []
    left_out, room = [], _MOST_BYTES
    # Folders come last, so that one of them cannot take the room of many single files.
    for entry in sorted(ignored, key=lambda entry: (entry.endswith("/"), entry.count("/"))):
        files = list(islice(irreplaceable_files(root, entry), _MOST_COPIES - len(copied) + 1))
        try:
            size = sum(os.path.getsize(root / path) for path in files)
            if size > room or len(copied) + len(files) > _MOST_COPIES:
                left_out.append(entry)
                continue
            room -= size
            for path in files:
                copies.mkdir(exist_ok=True)
                shutil.copy2(root / path, make_room(copies, path))
                copied.append(path)
        except OSError:  # it cannot be read, or the disk is full
            left_out.append(entry)
    return copied, left_out


def _keep_changed(root: Path, copied: list[str], copies: Path) -> str | None:
    """Drop the copies of files that are unchanged. Returns a warning if any is left."""
    same, different, missing = filecmp.cmpfiles(copies, root, copied, shallow=False)
    changed = [shown(path) for path in different + missing]
    if not changed:
        remove(copies)
        return None
    for path in same:
        remove(copies / path)
    return f"Ignored files changed, which `rewind` leaves: {name_some(changed, 3)}. Earlier versions are in {copies}"


def take_out_of(workspace: Workspace) -> str | None:
    """Move the ignored files that the worker wrote out of a workspace that is about to go. Says where they are."""
    kept = workspace.home / _KEPT
    not_the_workers = {path.rstrip("/") for path in (*setup_output(workspace).built, *workspace.fetched_submodules())}
    entries = sorted(set(verify_view.unrecorded_among(workspace, workspace.untracked())) - not_the_workers)
    if not (files := [path for entry in entries for path in irreplaceable_files(workspace.path, entry)]):
        return None
    for entry in entries:
        if not (workspace.path / entry).is_symlink() and (workspace.path / entry).is_dir():
            restore_access(workspace.path / entry)  # or nothing could be moved out of a read-only folder
    workspace.move_out(files, kept)
    return f"The ignored files that the worker wrote are in {kept}"


def put_back_in(workspace: Workspace) -> None:
    """Move those files into the workspace that has been built anew."""
    kept = workspace.home / _KEPT
    for path in [str(file.relative_to(kept)) for file in files_below(kept)]:
        if has_room(workspace.path, path):
            with suppress(OSError):  # it stays where the user was told that it is
                (kept / path).rename(make_room(workspace.path, path))
