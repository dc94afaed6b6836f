"""Letting go of a session's workspace, and starting afresh after an apply."""

from dispatch_core.engine.held import HeldSession
from dispatch_core.engine.work import commits, ignored_files
from dispatch_core.workspaces import verify_view


def retire_workspace(held: HeldSession, keep_spare: bool = True) -> None:
    """Remove the workspace, first saving anything that was edited there after the last turn."""
    workspace, commit = held.workspace, held.meta.commit
    if not (workspace and commit):
        return
    if workspace.is_ready:
        verify_view.restore(workspace)
        if (tree := commits.record_files(held)) != held.repository.tree(commit):
            name = f"{held.session.id}/edits-{held.record.turns}"
            held.repository.pin(name, held.repository.commit(tree, commit))
            held.meta.has_stray_edits = True
            fetch = held.repository.how_to_fetch(name)
            held.record.warn(f"The workspace had been edited after the run. To get those edits: {fetch}")
        if held.spec.backend:
            held.record.warn(ignored_files.take_out_of(workspace))
    workspace.remove(keep_spare=keep_spare)


def refresh_after_apply(held: HeldSession) -> None:
    """Before a turn that follows an apply, make the checkout as it is now the session's base."""
    if held.record.applied and held.meta.landing and held.workspace:
        snapshot = held.repository.snapshot()
        for turn in held.meta.turns:
            if turn.number == held.meta.standing:
                turn.landing = held.meta.landing
        held.meta.landing = held.record.commit_message = None
        commits.rebase(held, snapshot, snapshot)
        commits.describe(held, snapshot)
