"""What `setup` made in a workspace. Verify builds that anew for each tree, or it would test an old build."""

import json
from contextlib import suppress

import msgspec

from dispatch_core.support.errors import Conflict
from dispatch_core.support.files import write_atomically
from dispatch_core.workspaces.changes import differences
from dispatch_core.workspaces.staging import unrecorded
from dispatch_core.workspaces.tool_files import holds_dependencies
from dispatch_core.workspaces.workspace import Workspace


class SetupOutput(msgspec.Struct):
    before: str = ""  # the commit that it ran on
    after: str = ""  # the tree that it left
    changed: list[str] = []  # the recorded paths that differ between those
    built: list[str] = []  # the ignored paths that it made, but for dependencies


def note_setup(workspace: Workspace, commit: str, provided: list[str]) -> tuple[str, list[str]]:
    """Note what `setup` has just done to `commit`. Returns the tree that it left, and all that is now provided."""
    tree = workspace.record(since=commit, leave_out=provided).tree
    changed = [entry.path for entry in differences(workspace.repository.git, commit, tree)]
    made = unrecorded(workspace.git, workspace.git.start("ls-files", "-z", "--others", "--directory").items())
    above_provided = tuple(f"{path}/" for path in provided)
    built = [path for path in made if path not in provided and not holds_dependencies(workspace.path / path)]
    built = [path for path in built if not any(kept.startswith(f"{path.rstrip('/')}/") for kept in above_provided)]
    # Through `json`, which unlike msgspec keeps file names that are not UTF-8.
    notes = json.dumps(msgspec.to_builtins(SetupOutput(commit, tree, changed, built)))
    write_atomically(workspace.home / "setup.json", notes.encode())
    return tree, [*provided, *workspace.fetched_submodules(), *made]


def setup_output(workspace: Workspace) -> SetupOutput:
    try:
        return SetupOutput(**json.loads((workspace.home / "setup.json").read_bytes()))
    except FileNotFoundError:
        return SetupOutput()


def before_setup(workspace: Workspace, content: str) -> str:
    """A commit of `content` without the edits of `setup`, which may fail if it finds them made already."""
    output, repository = setup_output(workspace), workspace.repository
    if output.changed:
        with suppress(Conflict):
            return repository.commit(repository.transplant(output.after, output.before, onto=content))
    return content
