"""Keeping a repository's settings from a CLI that has no switch to ignore them.

Such files can name a program to start, or an address for the key. In a workspace they are moved out for the turn. In
the user's checkout nothing may move, so the sandbox hides them.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from dispatch_core.backends.contract import Turn
from dispatch_core.sandbox.policy import Policy
from dispatch_core.sessions.meta import Spec
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import make_room, remove, write_atomically
from dispatch_core.support.globs import expand_braces
from dispatch_core.support.text import name_some
from dispatch_core.workspaces.copies import has_room
from dispatch_core.workspaces.git import Git, joined, separated
from dispatch_core.workspaces.workspace import Workspace

FOLDER = "project-settings"  # beside the workspace; the worker may read it


def find(spec: Spec, turn: Turn, globs: Sequence[str]) -> list[str]:
    """The matching files, from the top of the project. Those that git ignores are the user's own, and stay."""
    matches = (path for folder in turn.folders() for glob in expand_braces(globs) for path in folder.glob(glob))
    found = sorted({str(file.relative_to(turn.root)) for path in matches for file in _files_at(path, turn.root)})
    if not (found and spec.repository):
        return found
    ignored = separated(Git(spec.root).start("check-ignore", "-z", "--stdin", stdin=joined(found)).finish()[1])
    return [path for path in found if not (path in ignored and (spec.root / path).exists())]


def _files_at(path: Path, root: Path) -> Iterator[Path]:
    """A link counts as a file, and stands for all that is reached through it."""
    parts = path.relative_to(root).parts
    on_the_way = (root.joinpath(*parts[: depth + 1]) for depth in range(len(parts)))
    if link := next(filter(Path.is_symlink, on_the_way), None):
        yield link
    elif path.is_dir():
        for entry in path.iterdir():
            yield from _files_at(entry, root)
    else:
        yield path


def refuse_if_exposed(spec: Spec, paths: list[str]) -> None:
    """Landlock can hide nothing inside a folder that may be written."""
    is_writable = not spec.read_only or any(map(spec.root.is_relative_to, spec.allow_write))
    can_hide = spec.enforcer and not (spec.enforcer == "landlock" and is_writable)
    if paths and spec.in_place and not can_hide:
        raise DispatchError(
            f"{spec.backend} would obey the repository's {name_some(paths)}, which cannot be hidden in your checkout "
            f"{'under Landlock' if spec.enforcer else 'without a sandbox'}. Use `dispatch run` without --in-place."
        )


def hidden(policy: Policy, root: Path, paths: list[str], notes: Path) -> Policy:
    """Hide the files where they lie. Where the enforcer can, a JSON file reads as empty, which no CLI fails on."""
    for path in paths:
        if path.endswith((".json", ".jsonc")):
            write_atomically(notes / "no-settings.json", b"{}")
            policy = policy.replacing((root / path).resolve(), notes / "no-settings.json")
        else:
            policy = policy.granting("hidden", [root / path])
    return policy


def failure_advice(turn: Turn, paths: list[str], message: str) -> str | None:
    """What to do about a CLI that would not go on without a file that was hidden from it."""
    if turn.in_place and (named := [path for path in paths if path in message]):
        return (
            f"The sandbox hides {name_some(named)}, as the CLI might obey it. "
            "Use `dispatch run` without --in-place, and with --read-only for a question."
        )
    return None


def set_aside(workspace: Workspace, paths: list[str]) -> None:
    for path in paths:
        (workspace.home / FOLDER).mkdir(exist_ok=True)
        (workspace.path / path).rename(make_room(workspace.home / FOLDER, path))


def put_back(workspace: Workspace) -> None:
    """Return each file, unless the worker has put something of its own there."""
    aside = workspace.home / FOLDER
    if not aside.exists():
        return
    for file in list(_files_at(aside, aside)):
        path = str(file.relative_to(aside))
        if has_room(workspace.path, path):
            file.rename(make_room(workspace.path, path))
    remove(aside)
