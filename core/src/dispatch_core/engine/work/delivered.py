"""Work that was applied or sent elsewhere stays so through a turn that changes nothing, such as a question."""

from itertools import dropwhile, takewhile

from dispatch_core.engine.endings import Ending
from dispatch_core.engine.held import HeldSession
from dispatch_core.engine.work.retiring import retire_workspace
from dispatch_core.sessions.record import Record

_CHANGED_NOTHING = ("no_change", "unproven", "done")  # the last two where the task may change nothing


def keep_applied(held: HeldSession, ending: Ending) -> Ending:
    """If nothing has changed since an apply, show the applied work again. Returns how the turn then ends."""
    meta, record = held.meta, held.record
    until_the_apply = list(dropwhile(lambda turn: not turn.landing, meta.lineage()))
    applied = until_the_apply[0] if until_the_apply else None
    if record.files or meta.uncaptured or not (applied and applied.base and applied.commit):
        return ending
    from dispatch_core.engine.work.settling import stand_at  # it loads all that an apply needs

    answer, rewound_to, log = record.answer, meta.rewound_to, applied.verify.log
    retire_workspace(held)
    stand_at(held, applied, applied.base, applied.commit)
    record.answer, meta.rewound_to = answer, rewound_to
    meta.landing, applied.landing, record.applied = applied.landing, None, True
    if ending.outcome == "no_change" and applied.number == record.turns - 1:  # so no verify has replaced that log
        record.verify.log = log
    if ending.outcome in _CHANGED_NOTHING:
        # A turn that failed and changed nothing says nothing of the work.
        same_work = list(takewhile(lambda turn: turn.commit == applied.commit, until_the_apply))
        return Ending(same_work[-1].outcome or ending.outcome, same_work[-1].error)
    return ending


def keep_sent(held: HeldSession, before: Record) -> None:
    """If the files are as they were in `before`, they are still on the branch or at the address that they went to."""
    record = held.record
    is_on_branch = before.applied and held.meta.applied_branch is not None
    if not ((before.sent_to or is_on_branch) and before.commit and record.commit):
        return
    if held.repository.tree(before.commit) == held.repository.tree(record.commit):
        record.sent_to = before.sent_to
        record.applied = record.applied or is_on_branch
