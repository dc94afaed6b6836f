"""What a Python project needs in a workspace."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.files import Files
from dispatch_core.toolchain.workspace import Access, Generated, Relocation
from dispatch_core.toolchains.python import ABOUT
from dispatch_core.toolchains.python.workspace import generated_files, linked_paths, poetry, virtualenv

# Its `sitecustomize` catches installs of the checkout in any Python: conda, pyenv, or an environment kept elsewhere.
_REDIRECT = Path(__file__).with_name("redirect")
_MOST_SOURCES = 200  # a variable's size is limited
_SETS_PYTHONPATH = r"(?m)(^|[;&|(])\s*((export|env)\s+)?(\w+=\S*\s+)*?PYTHONPATH=(?=\S)"


@hookimpl
def dispatch_dependencies_elsewhere(checkout: Path, files: Files) -> dict[str, Path]:
    return poetry.environments(checkout, files)


@hookimpl
def dispatch_borrow(source: Path, target: Path, relocation: Relocation) -> bool:
    if not virtualenv.is_one(source):
        return False
    virtualenv.borrow(source, target, relocation)
    return True


@hookimpl
def dispatch_generated_files(checkout: Path, ignored: list[str], files: Files) -> Iterator[Generated]:
    return generated_files.find(checkout, ignored, files)


@hookimpl
def dispatch_variables(
    env: Mapping[str, str], directory: Path, relocation: Relocation | None, changed: list[str]
) -> dict[str, str]:
    if not relocation:  # Poetry looks for its environments in its cache, which the sandbox replaces
        return {"POETRY_VIRTUALENVS_PATH": str(home)} if (home := poetry.environments_folder()).is_dir() else {}
    variables = {"PYTHONPATH": ":".join(filter(None, (str(_REDIRECT), env.get("PYTHONPATH"))))}
    root = relocation.workspace
    if nearest := virtualenv.nearest(directory, root) or poetry.nearest(directory, root):
        variables |= {"VIRTUAL_ENV": str(nearest), "PATH": f"{nearest / 'bin'}:{env.get('PATH', os.defpath)}"}
    if sources := _changed_native_sources(changed, relocation):
        variables["DISPATCH_CHANGED_SOURCES"] = "\n".join(sources[:_MOST_SOURCES])
    return variables


def _changed_native_sources(changed: list[str], relocation: Relocation) -> list[str]:
    """Return the sources of compiled modules that the workspace now holds in another version than the checkout."""
    sources = [path for path in changed if path.endswith(ABOUT.compiled_from)]
    if not sources:
        return []
    from filecmp import cmpfiles

    _, different, missing = cmpfiles(relocation.checkout, relocation.workspace, sources, shallow=False)
    # A file that the change adds is in neither the checkout nor the base.
    roots = (relocation.checkout, relocation.workspace)
    return different + [path for path in missing if any((root / path).exists() for root in roots)]


@hookimpl
def dispatch_adapt_command(command: str) -> str | None:
    """A command that sets PYTHONPATH would drop the redirect."""
    if "PYTHONPATH=" not in command:
        return None
    return re.sub(_SETS_PYTHONPATH, lambda found: f"{found[0]}{shlex.quote(str(_REDIRECT))}:", command)


@hookimpl
def dispatch_access() -> Access:
    return Access(readable=[_REDIRECT, poetry.environments_folder()])


@hookimpl
def dispatch_linked_paths(folder: Path) -> Iterator[Path] | None:
    return linked_paths.of_virtualenv(folder) if virtualenv.is_one(folder) else None


@hookimpl
def dispatch_edited_dependencies(written: list[Path]) -> list[Path]:
    from dispatch_core.toolchains.python.workspace.installed_files import not_as_installed

    return not_as_installed(written)
