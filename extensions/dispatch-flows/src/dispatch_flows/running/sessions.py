"""A flow does not own its sessions: the core may prune one, and the user may resume, rewind or discard it."""

from dispatch_core import api

CHANGED_BY_THE_USER = api.Error("user", "The session was changed while the flow ran, so the flow leaves it to you.")


def has_changed_since(earlier: api.Record) -> bool:
    """Say whether the user has resumed, rewound or discarded the session since this record of it."""
    current = api.session_if_kept(earlier.id)
    if not current:
        return earlier.has_unapplied_work  # which would have kept it from being pruned
    if current.discarded or not current.outcome:
        return True
    return (current.turns, current.commit) != (earlier.turns, earlier.commit)
