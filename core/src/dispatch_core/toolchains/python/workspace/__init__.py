"""What a Python project needs in a workspace."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.files import Files
from dispatch_core.toolchain.workspace import Access, Generated, Relocation
from dispatch_core.toolchains.python.workspace import generated_files, linked_paths, poetry, virtualenv

# Its `sitecustomize` catches installs of the checkout in any Python: conda, pyenv, or an environment kept elsewhere.
_REDIRECT = Path(__file__).with_name("redirect")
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
def dispatch_variables(env: Mapping[str, str], directory: Path, relocation: Relocation | None) -> dict[str, str]:
    if not relocation:  # Poetry looks for its environments in its cache, which the sandbox replaces
        return {"POETRY_VIRTUALENVS_PATH": str(home)} if (home := poetry.environments_folder()).is_dir() else {}
    variables = {"PYTHONPATH": ":".join(filter(None, (str(_REDIRECT), env.get("PYTHONPATH"))))}
    root = relocation.workspace
    if nearest := virtualenv.nearest(directory, root) or poetry.nearest(directory, root):
        variables |= {"VIRTUAL_ENV": str(nearest), "PATH": f"{nearest / 'bin'}:{env.get('PATH', os.defpath)}"}
    return variables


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
