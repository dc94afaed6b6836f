"""Recording a folder gives the tree that `git add --all` would."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dispatch_core.support.files import make_room, remove
from dispatch_core.workspaces.git import Git, GitError
from dispatch_core.workspaces.staging import stage

PATHS = st.sampled_from(["a", "a/b", "a/b/c", "d", "d/e", "built/kept", "built/new", "x.log", "*", ":top", "-n"])
EDITS = st.lists(st.tuples(st.sampled_from(["write", "write", "delete", "link", "chmod", "touch"]), PATHS), max_size=6)


def edit(folder, kind, name, text):
    path = make_room(folder, name)
    if kind in ("write", "delete", "link"):
        remove(path)
    if kind == "write":
        path.write_text(text)
    elif kind == "link":
        path.symlink_to("d")
    elif path.is_file() and kind == "chmod":
        path.chmod(0o755)
    elif path.is_file():
        path.touch()


@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(before=EDITS, after=EDITS)
def test_any_edits_are_recorded_as_git_would(inside, before, after):
    folder = Path(tempfile.mkdtemp(dir=inside.folder))
    inside.write({".gitignore": "built/\n*.log\n", "built/kept": "tracked, though ignored"}, folder)
    for kind, name in before:
        edit(folder, kind, name, "before")
    inside.execute(["sh", "-c", "git init -q --template= && git add --all --force"], cwd=folder)
    for kind, name in after:
        edit(folder, kind, name, "after!")
    shutil.copy2(folder / ".git/index", folder / ".git/ours")

    staged = stage(Git(folder, folder / ".git", folder / ".git/ours"))

    inside.git("add", "--all", cwd=folder)
    assert staged.tree == inside.git("write-tree", cwd=folder)


def test_a_name_that_git_cannot_hold_is_an_error_and_not_a_lost_file(inside):
    inside.write({"git~1/notes": "work"})

    with pytest.raises(GitError, match="invalid path git~1/notes"):
        stage(Git(inside.repo, inside.repo / ".git", inside.folder / "index"))
