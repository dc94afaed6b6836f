"""Renames that change only the case of a name, which git misses wherever it or the disk ignores case."""

import os
from functools import cache
from pathlib import Path
from unicodedata import normalize

from dispatch_core.workspaces.git import Git, Pending, joined


def ask_about_case(git: Git) -> Pending:
    return git.start("config", "--type=bool", "--default=false", "core.ignorecase")


def follow_case_renames(git: Git, setting: Pending) -> bool:
    """Spell each name in the index as the folder now does, and say whether any changed.

    `setting` comes from `ask_about_case`, which can run beside another command.
    """
    if setting.text() != "true" and not (git.folder / ".GIT").exists():
        return False
    entries = [entry.split("\t", 1) for entry in git.start("ls-files", "-z", "--stage").items()]
    renamed = _new_spellings(git.folder, [path for _, path in entries])
    removals, additions = [], []
    for details, path in entries:
        if path in renamed:
            removals.append(f"0 {'0' * len(details.split()[1])}\t{path}")
            additions.append(f"{details}\t{renamed[path]}")
    if renamed:
        git("update-index", "-z", "--index-info", stdin=joined(removals + additions))
    return bool(renamed)


def _new_spellings(root: Path, paths: list[str]) -> dict[str, str]:
    """For each path that is on the disk only in another case, how it is spelled there."""
    in_index: dict[str, set[str]] = {}
    for path in paths:
        while path and path not in (spellings := in_index.setdefault(path.lower(), set())):
            spellings.add(path)
            path = os.path.dirname(path)

    @cache
    def names_in(folder: str) -> set[str]:
        try:
            return {normalize("NFC", name) for name in os.listdir(root / folder)}
        except OSError:
            return set()

    @cache
    def on_disk(path: str) -> str:
        parent, name = os.path.split(path)
        if parent:
            parent = on_disk(parent)
        composed = normalize("NFC", name)
        # Two spellings in the index share one name on such a disk, and neither was renamed.
        if composed not in names_in(parent) and len(in_index[path.lower()]) == 1:
            name = min((found for found in names_in(parent) if found.lower() == composed.lower()), default=name)
        return os.path.join(parent, name)

    return {path: on_disk(path) for path in paths if on_disk(path) != path}
