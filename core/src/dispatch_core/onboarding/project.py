"""The project that `dispatch init` sets up, and its `.dispatch.toml`."""

import json
from pathlib import Path

from msgspec import Struct

from dispatch_core.checks.usual_verify import ways_to_verify
from dispatch_core.settings.load import PROJECT_FILE, find_project_file, load_settings
from dispatch_core.support.errors import DispatchError
from dispatch_core.workspaces.checkout_files import CheckoutFiles
from dispatch_core.workspaces.repository import Repository

_TEMPLATE = """\
# How dispatch checks the work of a coding CLI in this project. Commit this file.

# The commands that must pass after a change. They run in this folder, inside the sandbox.
{verify}

# Commands that prepare each new workspace. Most projects need none, as it borrows your installed dependencies.
# setup = ["COMMAND"]

# More files that count as checks, so that a worker's edits to them cannot earn a pass. Tests already count.
# protect = ["fixtures/**"]

# How many times a worker may repair its work after a failed verify.
# retries = 1

# What the tests need from outside the sandbox. This list grants nothing until each user agrees in `dispatch init`.
# [needs]
# allow_host = ["localhost:5432"]
# allow_read = ["~/datasets"]
# pass_env = ["DATABASE_URL"]
"""


class Project(Struct):
    repository: Repository
    file: Path  # its `.dispatch.toml`, which may not exist yet
    folder: Path  # where verify runs
    candidates: list[list[str]]  # the ways to verify it, the likeliest first


def find_project(cwd: Path, verify: list[str] | None = None) -> Project:
    """Find the project that holds `cwd`. A part of a monorepo with tests of its own is a project."""
    if not (repository := Repository.find(cwd)):
        raise DispatchError(f"{cwd} is not in a git repository. Run `git init` there first.")
    settings, existing = load_settings(cwd), find_project_file(cwd)
    if existing and "verify" in settings.folders:
        if verify:
            raise DispatchError(f"{existing} already sets verify. Edit it there, and run `dispatch init` again.")
        return Project(repository, existing, existing.parent, [settings.verify] if settings.verify else [])
    part, candidates = ways_to_verify(CheckoutFiles(repository), str(cwd.relative_to(repository.root)))
    folder = repository.root / part
    if verify:
        folder, candidates = cwd, [verify]
    elif settings.verify:  # the user's own for all projects, which this file will replace here
        candidates.insert(0, settings.verify)
    return Project(repository, existing or folder / PROJECT_FILE, folder, candidates)


def write_project_file(project: Project, verify: list[str]) -> None:
    """Write the commented file. It never replaces one."""
    line = verify_line(verify) if verify else '# verify = ["COMMAND"]'
    with project.file.open("x", encoding="utf-8") as file:
        file.write(_TEMPLATE.format(verify=line))


def verify_line(verify: list[str]) -> str:
    return f"verify = {json.dumps(verify, ensure_ascii=False)}"  # a JSON list of strings is also TOML
