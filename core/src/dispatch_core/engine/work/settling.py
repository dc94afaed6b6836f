"""Making a session's record agree with the user's files, after an apply or a rewind that ended in any way."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dispatch_core.delivery import settling
from dispatch_core.delivery.journal import Intent, Journal
from dispatch_core.engine.held import HeldSession
from dispatch_core.engine.verdict.review_gate import hold_to_reviews
from dispatch_core.engine.work import commits
from dispatch_core.sessions.meta import TurnResult
from dispatch_core.support.errors import Conflict, DispatchError
from dispatch_core.support.files import remove

_COPIES_KEPT = "A copy of each file that the rewind replaced or removed is in"


class Apply(Struct, tag=True):
    branch: str | None = None
    warnings: list[str] = []


class UndoApply(Struct, tag=True):
    warnings: list[str] = []


class RewindInPlace(Struct, tag=True):
    """A rewind of a run in place. `base` and `commit` are what the session will stand at."""

    turn: TurnResult
    base: str
    commit: str
    warnings: list[str] = []


@contextmanager
def changing_checkout(held: HeldSession, on_conflict: str) -> Iterator[Journal]:
    """Give the block the session's journal, and then record what came of it. An error says how the files stand."""
    try:
        yield Journal(held.session.landing)
    except (DispatchError, OSError) as error:
        has_landed, notes = _record_outcome(held)
        if has_landed:
            notes.insert(0, "The change is in your checkout all the same.")
        elif not notes:
            notes = [on_conflict if type(error) is Conflict else "Nothing was changed."]
        cause = f"The change could not be written: {error.strerror}." if isinstance(error, OSError) else str(error)
        failure = error if isinstance(error, DispatchError) else DispatchError()
        failure.args = (f"{cause}\n{' '.join(notes)}",)
        raise failure from None
    except KeyboardInterrupt:
        settle(held)
        raise
    held.record.warn(*_record_outcome(held)[1])


def settle(held: HeldSession) -> None:
    """Finish or undo an apply or a rewind that was cut short. If that fails, the journal stays for the next try."""
    if held.session.landing.exists() and held.spec.repository and held.spec.repository.exists():
        held.record.warn(*_record_outcome(held, keep_notes=True)[1])


def refuse_unsettled(held: HeldSession) -> None:
    if held.session.landing.exists() and held.spec.repository and held.spec.repository.exists():
        raise DispatchError(f"Session {held.session.id} has an unfinished apply or rewind. {held.record.warnings[-1]}")


def _record_outcome(held: HeldSession, keep_notes: bool = False) -> tuple[bool, list[str]]:
    """Settle the journal, and remove it once the record is saved. Return whether it landed, and what to tell."""
    journal = Journal(held.session.landing)
    has_landed, notes = False, []
    try:
        if settlement := settling.settle(held.repository, journal):
            has_landed = settlement.has_landed
            if has_landed:
                _note_landed(held, journal, settlement.intent)
            if (displaced := journal.copies(settlement.intent, "displaced")).exists():
                held.meta.has_stray_edits = True  # so that clean-up keeps them
                notes.append(f"Files that you saved meanwhile stay as saved. Their other versions are in {displaced}")
            if has_landed or (notes and keep_notes):
                held.record.warn(*notes)
                held.save()
            if settlement.unfinished:
                raise DispatchError(settlement.unfinished)
        remove(journal.folder)
    except (DispatchError, OSError) as error:
        left = "recording it" if has_landed else "undoing it"
        notes.append(f"The next command on this session will finish {left}, which failed: {error}")
    return has_landed, notes


def _note_landed(held: HeldSession, journal: Journal, intent: Intent) -> None:
    """Bring the record up to date. Doing so twice changes nothing more."""
    meta, record, landing = held.meta, held.record, intent.landing
    purpose = msgspec.convert(intent.purpose, Apply | UndoApply | RewindInPlace)
    wrote_nothing = landing and landing.before == landing.after
    match purpose:
        case Apply(branch=branch):
            record.applied, record.apply_error, meta.applied_branch = True, None, branch
            record.warnings = [warning for warning in record.warnings if not warning.startswith(_COPIES_KEPT)]
            if landing and meta.landing and wrote_nothing:  # what there is to undo is still the first time
                if landing.commit:
                    meta.landing.commit, meta.landing.follows = landing.commit, landing.follows
            elif landing:
                meta.landing = landing
        case UndoApply():
            record.applied, meta.landing, record.warnings = False, None, []
            if wrote_nothing:
                record.warn("No file changed: none holds what the apply wrote. A stash or another branch may.")
        case RewindInPlace(turn=turn, base=base, commit=commit):
            record.warnings = []
            stand_at(held, turn, base, commit)
    record.warn(*purpose.warnings)
    if (removed := journal.copies(intent, "removed")).exists():
        record.warn(f"{_COPIES_KEPT} {removed}")


def stand_at(held: HeldSession, turn: TurnResult, base: str, commit: str) -> None:
    """Make the session show an earlier or later turn, with that turn's verdict."""
    meta, record = held.meta, held.record
    commits.rebase(held, base, commit)
    commits.describe(held, commit)
    meta.rewound_to = meta.standing = turn.number
    record.outcome, record.error, record.verify, record.flagged = turn.outcome, turn.error, turn.verify, turn.flagged
    record.evidence, record.commit_message, record.sent_to = turn.evidence, turn.commit_message, None
    if turn.number != record.turns:  # only the last turn's log is kept
        record.verify = replace(turn.verify, log=None)
    record.answer = record.apply_error = record.offered_note = None
    hold_to_reviews(held)
