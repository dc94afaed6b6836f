"""Taking an apply back, and returning a session to one of its turns."""

from typing import Literal

import msgspec

from dispatch_core.delivery import checkout
from dispatch_core.delivery.landing import Landing
from dispatch_core.engine.held import HeldSession
from dispatch_core.engine.work.in_place import noted_authors, noted_forms
from dispatch_core.engine.work.retiring import retire_workspace
from dispatch_core.engine.work.settling import RewindInPlace, UndoApply, changing_checkout, stand_at
from dispatch_core.sessions.meta import TurnResult
from dispatch_core.support.errors import Conflict
from dispatch_core.support.text import name_some
from dispatch_core.workspaces.changes import Entry, differences, shown

# What to do with changes of a run in place that are not known to be the worker's.
Others = Literal["keep", "undo"]

_ON_CONFLICT = "Nothing was changed, as that would overwrite your later edits."


def undo_apply(held: HeldSession, landing: Landing) -> None:
    """Take the change out of the user's files, and take back its commit while that is still HEAD."""
    repository, purpose = held.repository, UndoApply()
    uncommit = None
    if landing.commit:
        parent = landing.follows or repository.resolve("HEAD^")
        if parent and landing.commit == repository.resolve("HEAD"):
            uncommit = (landing.commit, parent)
        else:
            purpose.warnings = [f"The commit {landing.commit[:12]} stays, so its undoing is an uncommitted change."]
    request = checkout.Request(
        base=landing.after,
        result=landing.before,
        purpose=msgspec.to_builtins(purpose),
        forms=landing.forms,
        keeps_removed=True,
        uncommit=uncommit,
    )
    with changing_checkout(held, _ON_CONFLICT) as journal:
        checkout.land(repository, journal, request)


def return_to(held: HeldSession, turn: TurnResult) -> None:
    """Rewind a session that has a workspace. The user's files stay as they are."""
    meta, record = held.meta, held.record
    assert turn.base
    assert turn.commit
    retire_workspace(held)
    stand_at(held, turn, turn.base, turn.commit)
    if turn.landing:
        meta.landing, turn.landing, record.applied = turn.landing, None, True
    if applied := [str(other.number) for other in meta.turns if other.landing]:
        record.warn(
            f"Turn {applied[-1]} was applied, and is still in your checkout. To undo it, rewind to it and once more."
        )
    held.save()


def return_in_place(held: HeldSession, turn: TurnResult, others: Others | None) -> None:
    """Rewind a run in place, and the user's files with it."""
    repository, base, present = held.repository, held.meta.base, held.meta.commit
    assert base
    assert present
    assert turn.base
    assert turn.commit
    # The present base holds the user's edits between turns, which must stay.
    wanted = repository.transplant(turn.base, turn.commit, onto=base)
    unknown = _not_the_workers(held, present, wanted)
    names = [shown(entry.path) for entry in unknown]
    if unknown and not others:
        raise Conflict(
            f"These changed during the run, and you may have edited them yourself: {name_some(names, 10)}.\n"
            "Nothing was changed. Pass `--others keep` to leave them as they are, or `--others undo` to undo them too.",
            names,
        )
    warnings = []
    if unknown and others == "keep":
        wanted = repository.reverting(wanted, unknown)
        kept = [entry for entry in _not_the_workers(held, present, base) if shown(entry.path) in names]
        base = repository.commit(repository.reverting(base, kept), base)
        warnings.append(f"Left as they are, since they may be your edits: {name_some(names)}")

    commit = repository.commit(wanted, base)
    repository.pin(f"{held.session.id}/rewinding", commit)
    request = checkout.Request(
        base=present,
        result=commit,
        purpose=msgspec.to_builtins(RewindInPlace(turn, base, commit, warnings)),
        forms=noted_forms(held),
        keeps_removed=True,
    )
    with changing_checkout(held, _ON_CONFLICT) as journal:
        checkout.land(repository, journal, request)


def _not_the_workers(held: HeldSession, present: str, other: str) -> list[Entry]:
    changed = differences(held.repository.git, present, other)
    authors = noted_authors(held)
    return [entry for entry in changed if not authors.get(shown(entry.path))]
