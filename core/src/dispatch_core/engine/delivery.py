"""Moving a session's work into the user's checkout, and letting go of its workspace."""

from dispatch_core.engine import commits
from dispatch_core.engine.held import HeldSession
from dispatch_core.support.errors import Conflict
from dispatch_core.workspaces import checkout, verify_view


def deliver(held: HeldSession, *, commit: bool = False, branch: str | None = None, message: str | None = None) -> None:
    """Merge the work into the checkout, or change nothing."""
    repository, meta = held.repository, held.meta
    assert meta.base
    assert meta.commit
    made = None
    try:
        with checkout.exclusively(repository):
            if commit or branch is not None:
                head, made = checkout.commit_on_head(repository, meta.base, meta.commit, message or held.record.title)
            if made and branch is not None:
                checkout.create_branch(repository.git, branch, made)
            else:
                landing = checkout.plan_landing(repository, meta.base, meta.commit)
                # Applying it again writes nothing, and what there is to undo is still the first time.
                kept = meta.landing if meta.landing and landing.before == landing.after else landing
                undo = repository.commit(kept.after, repository.commit(kept.before))
                repository.pin(f"{held.session.id}/applied-{meta.standing}", undo)
                if made:
                    checkout.land_as_commit(repository, landing, head, made)
                    kept.commit = made
                else:
                    checkout.land(repository, landing)
                meta.landing = kept
    except Conflict as conflict:
        remedy = f"Nothing was changed. Move your own edits aside, or merge by hand from {held.record.patch}"
        raise Conflict(f"{conflict}\n{remedy}", conflict.paths) from None
    held.record.applied, held.record.apply_error = True, None
    meta.applied_branch = branch
    if not meta.uncaptured:
        held.save()
        retire_workspace(held)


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
    workspace.remove(keep_spare=keep_spare)


def refresh_after_apply(held: HeldSession) -> None:
    """A turn that follows an apply starts from the checkout as it is now."""
    if held.record.applied and held.meta.landing and held.workspace:
        snapshot = held.repository.snapshot()
        for turn in held.meta.turns:
            if turn.number == held.meta.standing:
                turn.landing = held.meta.landing
        held.meta.landing = None
        commits.rebase(held, snapshot, snapshot)
        commits.describe(held, snapshot)
