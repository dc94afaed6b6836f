"""What a workspace gets of the checkout's dependency folders, and of the files that `.worktreeinclude` names."""

import os
import shutil
from pathlib import Path

from dispatch_core.support.files import make_room
from dispatch_core.toolchain.files import Files
from dispatch_core.toolchain.registry import Toolchains
from dispatch_core.workspaces.copies import has_room
from dispatch_core.workspaces.git import Pending
from dispatch_core.workspaces.relocation import Relocation
from dispatch_core.workspaces.repository import Repository
from dispatch_core.workspaces.tool_files import holds_dependencies

INCLUDE_FILE = ".worktreeinclude"


def ask_ignored(repository: Repository) -> Pending:
    return repository.own_git.start("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")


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
