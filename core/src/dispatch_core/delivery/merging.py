"""Merging a change with the checkout as it is now. This changes nothing of the user's."""

import os
from pathlib import Path

from msgspec import Struct

from dispatch_core.delivery.forms import folders_above
from dispatch_core.delivery.steps import EMPTY_FOLDER, FULL_FOLDER, Fingerprint, SavedMeanwhile, fingerprint_in
from dispatch_core.support.errors import Conflict
from dispatch_core.support.text import name_some
from dispatch_core.workspaces.changes import SUBMODULE, Entry, differences, shown
from dispatch_core.workspaces.repository import Repository
from dispatch_core.workspaces.staging import stage


class Merge(Struct):
    """The checkout's tree, the tree that it is to become, and what lay at each path before git read it."""

    before: str
    after: str
    differences: list[Entry]
    seen: dict[str, Fingerprint]

    @property
    def new_files(self) -> list[Entry]:
        return [difference for difference in self.differences if difference.has_new_file]

    @property
    def removed_files(self) -> list[str]:
        return [one.path for one in self.differences if one.has_old_file and not one.has_new_file]

    @property
    def needed_folders(self) -> list[str]:
        submodules = [f"{one.path}/" for one in self.differences if one.new_mode == SUBMODULE]
        return folders_above([*(one.path for one in self.new_files), *submodules])


def merge_with_checkout(repository: Repository, base: str, result: str) -> Merge:
    """Merge the change from `base` to `result` in memory. Raises `Conflict`.

    Each file is fingerprinted before git reads it, so a later look notices every save that the merge has missed.
    """
    root = repository.root
    seen: dict[str, Fingerprint] = {}
    changed = differences(repository.git, base, result)
    while True:
        seen |= {one.path: fingerprint_in(root, one.path) for one in changed if one.path not in seen}
        with repository.copied_index() as git:
            staged = stage(git)
        before = staged.tree
        after = repository.transplant(base, result, onto=before)
        changed = differences(repository.git, before, after)
        # The merge reaches other paths where the user has renamed a file.
        if all(one.path in seen for one in changed):
            break
    if unread := [shown(one.path) for one in changed if one.path in staged.too_large]:
        raise Conflict(f"Your own {name_some(unread)} is too large to merge with.", unread)
    merge = Merge(before, after, changed, seen)
    _refuse_obstacles(root, merge)
    return merge


def _refuse_obstacles(root: Path, merge: Merge) -> None:
    """Refuse where the disk holds something that git's tree does not, or the other way round."""
    folders = (EMPTY_FOLDER, FULL_FOLDER)
    removed = set(merge.removed_files)
    removed_in_any_case = {path.casefold() for path in removed}
    missing, in_the_way = [], []
    for one in merge.differences:
        found = merge.seen[one.path]
        if one.has_old_file and found in (None, *folders):
            missing.append(one.path)
        elif one.has_new_file and not one.has_old_file:
            if found in folders:
                in_the_way += [path for path in files_below(root, one.path) if path not in removed]
            elif found and not (one.path.casefold() in removed_in_any_case and is_spelled_otherwise(root, one.path)):
                in_the_way.append(one.path)
    for folder in merge.needed_folders:
        if folder not in removed and fingerprint_in(root, folder) not in (None, *folders):
            in_the_way.append(folder)
    if not (missing or in_the_way):
        return
    if saved := [path for path, found in merge.seen.items() if fingerprint_in(root, path) != found]:
        raise SavedMeanwhile(*saved)
    names = [shown(path) for path in missing or in_the_way]
    if missing:
        raise Conflict(f"Your sparse checkout leaves out {name_some(names)}. Widen it first.", names)
    raise Conflict(f"Files that git ignores are in the way: {name_some(names)}.", names)


def is_spelled_otherwise(root: Path, path: str) -> bool:
    """Whether a path that exists does so only because the file system ignores letter case."""
    parts = Path(path).parts
    return any(name not in os.listdir(root.joinpath(*parts[:depth])) for depth, name in enumerate(parts))


def files_below(root: Path, folder: str) -> list[str]:
    found = []
    for parent, folders, files in os.walk(root / folder):
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        found += [os.path.relpath(os.path.join(parent, name), root) for name in files + links]
    return found
