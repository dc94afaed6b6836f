"""Saving a session's files as commits, and making its record describe one."""

from contextlib import suppress

from dispatch_core.engine.commands.filter_sandbox import git_sandbox
from dispatch_core.engine.held import HeldSession
from dispatch_core.engine.work import in_place
from dispatch_core.engine.work.hazards import find_hazards
from dispatch_core.engine.work.patches import PendingPatch
from dispatch_core.support.text import clip, name_some
from dispatch_core.workspaces import filters, side_work
from dispatch_core.workspaces.changes import shown
from dispatch_core.workspaces.git import GitError
from dispatch_core.workspaces.limits import LIMITS


def capture(held: HeldSession) -> None:
    """Save the files as they stand as this turn's commit. If git refuses them, `meta.uncaptured` says why."""
    meta, record, workspace = held.meta, held.record, held.workspace
    if not meta.commit or (workspace and not workspace.is_ready):
        return
    try:
        tree = record_files(held)
    except GitError as error:
        meta.uncaptured = f"{error} The work is only in {held.folder.path}, until a resume removes the cause."
        return
    patch = _start_patch(held, tree)
    message = f"dispatch {record.id}, turn {record.turns}: {record.title}"
    commit = held.repository.commit(tree, meta.commit, message=message)
    held.repository.pin(f"{record.id}/turn-{record.turns}", commit, parent=meta.commit)
    describe(held, commit, patch)
    if not workspace:
        in_place.note_authors(held, commit)
    meta.commit, meta.uncaptured = commit, None
    held.session.write_meta(meta)


def record_files(held: HeldSession) -> str:
    """The tree of the files as they stand. What is too large for it is named, and kept beside the session."""
    assert held.meta.commit
    staged, workspace = held.folder.record(since=held.meta.commit), held.workspace
    if not staged.too_large:
        return staged.tree
    warning = f"Not in the patch, as {LIMITS}: {name_some([clip(shown(path), 60) for path in staged.too_large], 3)}."
    if workspace:
        kept = held.session.home / f"too-large-{held.record.turns}"
        workspace.move_out(staged.too_large, kept)
        held.meta.has_stray_edits = True
        warning += f" It is in {kept}"
    held.record.warn(warning)
    return staged.tree


def describe(held: HeldSession, commit: str, patch: PendingPatch | None = None) -> None:
    """Make the record and the patch describe `commit`."""
    record, patch = held.record, patch or _start_patch(held, commit)
    record.hazards = find_hazards(held, commit)
    record.files = patch.finish()
    record.base, record.commit, record.patch = held.meta.base, commit, str(patch.path)
    record.store = str(held.repository.store.path)
    record.applied = held.spec.in_place and bool(record.files)


def rebase(held: HeldSession, base: str, commit: str) -> None:
    """Measure the work from another base. Earlier bases stay reachable through their turns."""
    held.repository.pin(f"{held.session.id}/base", base)
    if commit != base:
        held.repository.pin(f"{held.session.id}/start", commit)
    held.meta.base, held.meta.commit = base, commit
    held.session.write_meta(held.meta)


def keep_side_work(held: HeldSession) -> None:
    """Pin each stash and side branch of the worker's, which would otherwise go with its workspace."""
    workspace, base, result = held.workspace, held.meta.base, held.meta.commit
    if not (workspace and base and result):
        return
    repository = held.repository
    for name, commit in side_work.side_commits(workspace):
        pin = f"{held.session.id}/side-{commit[:12]}"
        with suppress(GitError):  # not a commit
            side_work.fetch(workspace, commit, base)
            if repository.tree(commit) not in (repository.tree(base), repository.tree(result)):
                repository.pin(pin, commit)
                held.meta.has_stray_edits = True
                held.record.warn(
                    f"Not in the patch: the worker's '{shown(name)}'. To get it: {repository.how_to_fetch(pin)}"
                )


def _start_patch(held: HeldSession, content: str) -> PendingPatch:
    assert held.meta.base
    repository, base = held.repository, held.meta.base
    if filters.private_filters(repository.config):
        sandbox = git_sandbox(held.spec, held.session.home)
        with suppress(GitError), repository.scratch_index(sandbox) as git:  # or it stays as stored
            base, content = filters.in_plain_text(git, repository.config, base, content)
    return PendingPatch(repository.git, base, content, held.session.folder / "diff.patch")
