"""Moving a session's work into the user's checkout, or onto a new branch."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dispatch_core.delivery import checkout, refs
from dispatch_core.delivery.commit_hooks import find_hooks
from dispatch_core.delivery.committing import Draft, draft_commit
from dispatch_core.delivery.parts import Part, commit_all_but_last
from dispatch_core.engine.held import HeldSession
from dispatch_core.engine.work.hazards import find_hazards, refuse_unreviewed
from dispatch_core.engine.work.retiring import retire_workspace
from dispatch_core.engine.work.settling import Apply, changing_checkout
from dispatch_core.support.errors import DispatchError
from dispatch_core.workspaces.changes import differences


class CommitOptions(Struct):
    branch: str | None  # None: on HEAD
    message: str
    no_verify: bool
    parts: Sequence[Part] = ()  # if any, each is a commit with its own message


def apply_work(held: HeldSession, commit: CommitOptions | None = None, *, unattended: bool = False) -> None:
    """Merge the work into the checkout, or change nothing. `unattended` means that no person asked for this patch."""
    repository, meta, record = held.repository, held.meta, held.record
    assert meta.base
    assert meta.commit
    if unattended:
        record.hazards = find_hazards(held, meta.commit)  # the user's hooks may have changed since the verdict
        refuse_unreviewed(held)

    on_conflict = f"Nothing was changed. Move your own edits aside, or merge by hand from {record.patch}"
    with changing_checkout(held, on_conflict) as journal:
        purpose = Apply(commit.branch if commit else None)
        draft = _draft(held, commit) if commit else None
        if draft:
            purpose.warnings += draft.hooks.warnings
        if draft and purpose.branch is not None:
            checkout.commit_to_branch(repository, journal, draft, purpose.branch, msgspec.to_builtins(purpose))
        else:
            request = checkout.Request(
                base=meta.base,
                result=meta.commit,
                purpose=msgspec.to_builtins(purpose),
                pin=f"{record.id}/applied",
                commit=draft,
            )
            checkout.land(repository, journal, request)
    if not (meta.uncaptured or held.session.landing.exists()):
        with suppress(DispatchError, OSError):  # the apply stands, and a later clean-up takes the workspace
            retire_workspace(held)
            held.save()


def _draft(held: HeldSession, options: CommitOptions) -> Draft:
    repository, base, result = held.repository, held.meta.base, held.meta.commit
    assert base
    assert result
    hooks = find_hooks(repository, differences(repository.git, base, result), options.no_verify)
    draft = draft_commit(repository, base, result, options.message, hooks)
    if not options.parts:
        return draft
    if not draft.parent:
        raise DispatchError("Your branch has no commit yet to build on. Make one commit instead.")
    if options.branch is not None:
        refs.new_branch_ref(repository, options.branch)  # a name that is taken is refused before any hook runs
    earlier, last = commit_all_but_last(repository, options.parts, draft.parent, options.no_verify)
    if not earlier:
        return replace(draft, message=last.message)
    content = repository.commit(repository.tree(draft.content), earlier[-1].id)
    return Draft(earlier[-1].id, content, last.message, hooks, follows=draft.parent)
