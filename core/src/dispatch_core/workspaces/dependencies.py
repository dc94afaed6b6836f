"""What a workspace gets of the checkout's dependency folders, and of the files that `.worktreeinclude` names."""

import os
import shutil
from pathlib import Path

from dispatch_core.support.files import make_room
from dispatch_core.toolchain.files import Files
from dispatch_core.toolchain.registry import Toolchains
from dispatch_core.workspaces.copies import has_room
from dispatch_core.workspaces.relocation import Relocation
from dispatch_core.workspaces.repository import Repository
from dispatch_core.workspaces.tool_files import holds_dependencies, is_cache

INCLUDE_FILE = ".worktreeinclude"


class Ignored:
    """A listing, under way, of what git ignores in a checkout. A folder's name ends with a slash."""

    def __init__(self, repository: Repository) -> None:
        self._root = repository.root
        options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
        self._listing = repository.own_git.start("ls-files", *options)
        self._entries: list[str] | None = None

    def items(self) -> list[str]:
        """The entries, in which a cache or a dependency folder is always a single one.

        Git also lists the parts of a folder that only its own `.gitignore` ignores, and many tools make theirs so.
        """
        if self._entries is not None:
            return self._entries
        entries, whole_folder = [], None
        for entry in sorted(self._listing.items()):
            if whole_folder and entry.startswith(whole_folder):
                continue
            entries.append(entry)
            if entry.endswith("/") and (is_cache(entry[:-1]) or holds_dependencies(self._root / entry)):
                whole_folder = entry
        self._entries = entries
        return entries


def ask_ignored(repository: Repository) -> Ignored:
    return Ignored(repository)


def borrow(ignored: list[str], files: Files, toolchains: Toolchains, relocation: Relocation) -> list[str]:
    """Have the toolchains make the workspace's version of each dependency folder, and return those paths."""
    checkout = relocation.checkout
    sources: dict[str, Path] = {}
    for found in toolchains.call("workspace", "dispatch_dependencies_elsewhere", checkout=checkout, files=files):
        sources |= found
    sources |= {path: checkout / path for path in ignored if holds_dependencies(checkout / path)}
    borrowed = []
    for path, source in sources.items():
        target = relocation.workspace / path
        if not (os.path.isdir(target.parent) and has_room(relocation.workspace, path)):
            continue
        arguments = {"source": source, "target": target, "relocation": relocation, "sources": list(sources.values())}
        if any(toolchain.call("workspace", "dispatch_borrow", **arguments) for toolchain in toolchains):
            borrowed.append(path)
    return borrowed


def included_files(repository: Repository) -> list[str]:
    """Return the checkout's ignored files that `.worktreeinclude` names, but for those in dependency folders."""
    root = repository.root
    if not (root / INCLUDE_FILE).is_file():
        return []
    listed = repository.own_git.start("ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}")
    ignored = {Path(entry) for entry in ask_ignored(repository).items()}
    ignored = {path for path in ignored if not _is_dependency_folder(root / path)}
    return [path for path in listed.items() if ignored & {Path(path), *Path(path).parents} and (root / path).is_file()]


def _is_dependency_folder(path: Path) -> bool:
    return path.is_dir() and holds_dependencies(path)


def copy_in(paths: list[str], relocation: Relocation) -> None:
    for path in paths:
        shutil.copy2(relocation.checkout / path, make_room(relocation.workspace, path))
