"""When a workspace needs copies of the user's packages, because links to them would not do."""

import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from dispatch_core.toolchains.node import package_json


@lru_cache(maxsize=1)  # it is asked once for each of a monorepo's folders
def are_needed(dependency_folders: tuple[Path, ...]) -> bool:
    folders = [folder for folder in dependency_folders if folder.name == "node_modules" and folder.is_dir()]
    # Next.js reads nothing outside the project, and so follows none of our links.
    if any(os.path.exists(folder / "next/package.json") for folder in folders):
        return True
    return _a_package_imports_the_project(folders)


def _a_package_imports_the_project(folders: list[Path]) -> bool:
    """Node resolves imports from a package's real place, so a linked one would import the checkout's code."""
    projects = [folder.parent.resolve() for folder in folders]

    def is_own(package: Path) -> bool:
        if not package.is_symlink():
            return False
        real = Path(os.path.realpath(package))
        return any(real.is_relative_to(top) and "node_modules" not in real.relative_to(top).parts for top in projects)

    installed = [entry for folder in folders for entry in _packages(folder)]
    own = {name for name, package in installed if is_own(package)}
    if not own:
        return False
    for _, package in installed:
        if not package.is_symlink() and not own.isdisjoint(package_json.needed_packages(package)):
            return True
    # pnpm and Bun keep each package in a store, beside links to those that it needs.
    in_stores = (beside for folder in folders for beside in folder.glob(".*/*/node_modules"))
    return any(name in own and is_own(package) for beside in in_stores for name, package in _packages(beside))


def _packages(folder: Path) -> Iterator[tuple[str, Path]]:
    for package in (*folder.glob("[!.@]*"), *folder.glob("@*/*")):
        yield str(package.relative_to(folder)), package
