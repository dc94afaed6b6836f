"""Hooks that say what a workspace and its sandbox need. A toolchain implements them in its module `workspace`."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from dispatch_core.toolchain.files import Files
from dispatch_core.toolchain.hooks import hookspec
from dispatch_core.toolchain.workspace import Access, Generated, Relocation


@hookspec(firstresult=True)
def dispatch_dependencies_elsewhere(checkout: Path, files: Files) -> dict[str, Path] | None:
    """Find the dependency folders that are kept outside the checkout, each by the path that it gets in a workspace."""


@hookspec(firstresult=True)
def dispatch_borrow(source: Path, target: Path, relocation: Relocation, sources: list[Path]) -> bool | None:
    """Make `target`, in a new workspace, from the user's dependency folder `source`. Return True if that was done.

    The result must lead to the worker's code, and take new packages without a write to `source`. A link to the whole
    folder does neither. `sources` holds all of the project's dependency folders.
    """


@hookspec(firstresult=True)
def dispatch_generated_files(checkout: Path, ignored: list[str], files: Files) -> Iterable[Generated] | None:
    """Name what a new workspace needs copies of. The core leaves out any file that looks like a secret.

    `ignored` holds the checkout's ignored files and folders, without what lies inside those folders.
    """


@hookspec(firstresult=True)
def dispatch_variables(
    env: Mapping[str, str], directory: Path, relocation: Relocation | None, changed: list[str]
) -> dict[str, str] | None:
    """Return the variables to add to `env` for a worker, `setup` or verify that starts in `directory`.

    `relocation` is None for a run in the user's own folder. During verify, `changed` has the change's paths that
    differ from the checkout. The workspace may hold the change's version of them, or that of a comparison.
    """


@hookspec(firstresult=True)
def dispatch_adapt_command(command: str) -> str | None:
    """Return a `setup` or verify command as it must run in a workspace, if it would undo `dispatch_variables`."""


@hookspec(firstresult=True)
def dispatch_access(env: Mapping[str, str], checkout: Path) -> Access | None:
    """Say which folders the sandbox must leave within reach, given the user's variables."""


@hookspec(firstresult=True)
def dispatch_linked_paths(folder: Path) -> Iterable[Path] | None:
    """Return the programs and folders elsewhere that one of this toolchain's dependency folders loads.

    The sandbox makes them readable. `folder` may also belong to a tool on PATH, so this is asked in every project.
    """


@hookspec(firstresult=True)
def dispatch_edited_dependencies(folder: Path, written: list[Path]) -> Iterable[Path] | None:
    """Of the files that were written in a workspace's dependency folder, return those that no installer accounts for.

    Each is a finding, unless `dispatch_install_command` can replace it. Return nothing for another toolchain's folder.
    """


@hookspec(firstresult=True)
def dispatch_install_command(folder: Path, root: Path) -> str | None:
    """Return the command that makes a dependency folder anew from the project's manifests, run in the folder above it.

    If the worker may have edited the folder, it is deleted and made anew before verify. `root` is the workspace.
    """
