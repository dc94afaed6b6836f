"""Changing the user's checkout as a transaction.

Each function merges in memory, writes its intent to the journal, stages every new file, and only then renames them
into place. Whatever ends it early, the change is undone, at once or by the next command. `settling.settle` then says
how it ended, and the caller removes the journal when its own records agree.
"""

import os
from contextlib import suppress
from typing import Any, BinaryIO

from msgspec import Struct

from dispatch_core.delivery import committing, refs
from dispatch_core.delivery.committing import CommitRefused, Draft
from dispatch_core.delivery.forms import Forms
from dispatch_core.delivery.journal import Intent, Journal, RefMove
from dispatch_core.delivery.landing import Landing
from dispatch_core.delivery.merging import merge_with_checkout
from dispatch_core.delivery.settling import transaction
from dispatch_core.delivery.staging import Staging
from dispatch_core.delivery.steps import SavedMeanwhile, fingerprint
from dispatch_core.delivery.users_git import UsersGit
from dispatch_core.support.errors import Conflict
from dispatch_core.support.files import remove
from dispatch_core.workspaces.repository import Repository

_ATTEMPTS = 3


class Request(Struct, kw_only=True):
    """The change from `base` to `result`, each a tree or a commit, and what to do besides writing the files."""

    base: str
    result: str
    purpose: dict[str, Any]
    pin: str | None = None  # the prefix under which to keep what undoing it needs
    forms: Forms = {}  # of the files that it brings back
    keeps_removed: bool = False
    commit: Draft | None = None  # to make on HEAD
    uncommit: tuple[str, str] | None = None  # HEAD, and the parent to move it back to


def land(repository: Repository, journal: Journal, request: Request) -> None:
    """Merge a change into the user's files. If they save one meanwhile, undo, and merge again with that save."""
    for attempts_left in reversed(range(_ATTEMPTS)):
        intent = Intent(name=os.urandom(4).hex(), purpose=request.purpose, keeps_removed=request.keeps_removed)
        try:
            with transaction(repository, journal) as lock:
                _land_once(repository, journal, request, intent, lock)
            break
        except SavedMeanwhile:
            if not (attempts_left and _is_wholly_undone(repository, journal, intent)):
                raise
            remove(journal.folder)
    if request.commit:
        committing.run_post_commit(UsersGit(repository.root), request.commit)


def _is_wholly_undone(repository: Repository, journal: Journal, intent: Intent) -> bool:
    has_staging = any((repository.root / folder).exists() for folder in intent.staging)
    return not (has_staging or journal.copies(intent, "displaced").exists())


def _land_once(repository: Repository, journal: Journal, request: Request, intent: Intent, lock: BinaryIO) -> None:
    if request.commit:
        refs.refuse_unless_head_can_move(repository, request.commit.head, request.commit.content)
    if request.uncommit:
        refs.refuse_unless_head_can_move(repository, *request.uncommit)
        intent.move = RefMove(refs.head_ref(repository), *request.uncommit, is_backward=True)
    merge = merge_with_checkout(repository, request.base, request.result)
    staging = Staging(repository, merge, f"dispatch-staging-{intent.name}", request.forms)
    intent.landing, intent.staging = Landing(merge.before, merge.after), staging.folders
    journal.write(intent)

    try:
        intent.steps = staging.write(lock)
        if request.pin:
            intent.landing.forms = staging.forms()
            _pin(repository, f"{request.pin}-{intent.name}", intent.landing)
    except (FileNotFoundError, NotADirectoryError) as error:
        gone = [one.path for one in merge.differences if str(repository.root / one.path) == str(error.filename)]
        if gone:
            raise SavedMeanwhile(*gone) from None
        raise
    journal.write(intent)
    for step in intent.steps:
        step.take(repository.root)

    if request.commit:
        _commit_on_head(repository, journal, request, intent, lock)
    elif intent.move:
        refs.move_ref(repository, intent.move, "dispatch: rewind", lock)
    journal.advance("accepted")


def _pin(repository: Repository, name: str, landing: Landing) -> None:
    repository.pin(name, repository.commit(landing.after, repository.commit(landing.before)))


def _commit_on_head(repository: Repository, journal: Journal, request: Request, intent: Intent, lock: BinaryIO) -> None:
    draft, landing = request.commit, intent.landing
    assert draft
    assert landing
    ref = refs.head_ref(repository)
    try:
        landing.commit = committing.commit_in_checkout(repository, draft)
    except CommitRefused:
        # A formatter that fails has often rewritten the new files. As after `git commit`, they stay, uncommitted.
        files = (step for step in intent.steps if step.new and step.new.startswith("file"))
        if any(fingerprint(repository.root / step.path) != step.new for step in files):
            journal.advance("accepted")
        raise
    if repository.tree(landing.commit) != repository.tree(draft.content):
        with suppress(Conflict):  # so that a rewind also takes back what the hooks changed
            landing.after = repository.transplant(draft.content, landing.commit, onto=landing.after)
            _pin(repository, f"{request.pin}-{intent.name}", landing)
    landing.follows = draft.follows
    intent.move = RefMove(ref, draft.head, landing.commit)
    journal.write(intent)
    refs.move_ref(repository, intent.move, _reflog_entry(draft), lock)


def commit_to_branch(
    repository: Repository, journal: Journal, draft: Draft, branch: str, purpose: dict[str, Any]
) -> None:
    """Make the commit on a new branch, and leave the user's files, index and HEAD alone."""
    with transaction(repository, journal) as lock:
        ref = refs.new_branch_ref(repository, branch)
        intent = Intent(name=os.urandom(4).hex(), purpose=purpose)
        starts_at = draft.parent if draft.hooks.to_run else None
        if starts_at:
            intent.trial_branch = (ref, starts_at)
        journal.write(intent)
        commit, hooks_checkout = committing.commit_elsewhere(repository, draft, ref, journal.hooks_checkout)
        intent.move = RefMove(ref, starts_at, commit, is_checked_out=False)
        journal.write(intent)
        refs.move_ref(repository, intent.move, _reflog_entry(draft), lock)
        journal.advance("accepted")
        if hooks_checkout:
            committing.run_post_commit(hooks_checkout, draft)


def _reflog_entry(draft: Draft) -> str:
    subject = draft.message.strip().partition("\n")[0]
    return f"commit: {subject}"
