"""Reading the sessions of a composite job. The job does not own them: any may have been pruned."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from dispatch_core.jobs.job import Step, StepEvent
from dispatch_core.operations import reading
from dispatch_core.sessions.history import query_history
from dispatch_core.sessions.record import Record
from dispatch_core.support.errors import DispatchError


def session_if_kept(session_id: str | None) -> Record | None:
    """Return the session's record, or None once it has been pruned."""
    if not session_id:
        return None
    try:
        return reading.show(session_id)
    except (DispatchError, FileNotFoundError):
        return None


def up_to_date(step: Step) -> Step:
    """Return the step with what its session has done since it was written down."""
    if record := session_if_kept(step.session):
        return replace(step, outcome=record.outcome, seconds=step.seconds + record.seconds, usage=record.usage)
    turns = query_history("SELECT outcome FROM turns WHERE session = ? ORDER BY turn DESC", (step.session,))
    return replace(step, outcome=turns[0][0] if turns else "lost")


class Transcripts:
    """Reads the new events of several sessions."""

    def __init__(self) -> None:
        self._followed: dict[str, Step] = {}
        self._offsets: dict[str, int] = {}  # kept after a session ends, as it may be resumed

    def follow(self, step: Step) -> None:
        """Include this step's events until its turn ends."""
        self._followed[step.session] = step

    def new_events(self) -> Iterator[StepEvent]:
        for step in list(self._followed.values()):
            has_ended = True
            with suppress(DispatchError):  # pruned
                has_ended = bool(reading.show(step.session).outcome)  # before reading, so that no last event is missed
                yield from self._unread(step)
            if has_ended:
                del self._followed[step.session]

    def _unread(self, step: Step) -> Iterator[StepEvent]:
        while True:
            offset = self._offsets.get(step.session, 0)
            events, reached = reading.read_events(step.session, offset)
            if reached == offset:
                return
            self._offsets[step.session] = reached
            yield from (StepEvent(step.session, step.worker, event) for event in events)
