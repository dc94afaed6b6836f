"""What is kept, and what is not, as verify is shown one tree after another."""

from dispatch_core.workspaces import verify_view
from dispatch_core.workspaces.repository import Repository
from dispatch_core.workspaces.workspace import Workspace


def verifying_a_change(machine, change):
    repository = Repository.find(machine.repo)
    workspace, base = (
        Workspace(repository, machine.folder / "work/tree/repo", None, lambda: None),
        repository.snapshot(),
    )
    workspace.mark_ready(workspace.build(base))
    machine.write(change, workspace.path)
    commit = repository.commit(workspace.record(since=base).tree, base)
    verify_view.show_only(workspace, commit, workspace.untracked())
    return workspace, base, commit


def test_an_outdated_build_is_there_for_the_base_and_never_for_the_change(inside):
    inside.commit({"a.py": "", "fast.c": "", ".gitignore": "*.so\n"})
    inside.write({"fast.so": "old"})
    workspace, base, commit = verifying_a_change(inside, {"fast.c": "new"})
    for tree in (commit, base, commit):
        verify_view.switch(workspace, tree)
        assert (workspace.path / "fast.so").exists() == (tree == base)
    verify_view.restore(workspace)
    assert (workspace.path / "fast.so").read_text() == "old"


def test_a_build_whose_tool_notices_changes_lasts_until_verify_ends(inside):
    workspace, base, _ = verifying_a_change(inside, {"a.txt": "two"})
    inside.write({"target/.rustc_info.json": "", "dist/a.js": ""}, workspace.path)
    verify_view.switch(workspace, base)
    assert [(workspace.path / name).exists() for name in ("target", "dist")] == [True, False]
    verify_view.restore(workspace)
    assert not (workspace.path / "target").exists()
