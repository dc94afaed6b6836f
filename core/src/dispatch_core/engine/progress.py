"""Telling those who follow a session what it is doing."""

import time
from collections.abc import Sequence
from contextlib import suppress

from dispatch_core.backends.events import Event
from dispatch_core.sessions.record import Record, State, Usage
from dispatch_core.sessions.store import Journal, Session

_PUBLISH_INTERVAL = 0.2


class Progress:
    """Adds events to the transcript, and keeps the stored record's live fields current."""

    def __init__(self, session: Session, record: Record) -> None:
        self._session = session
        self._record = record
        self._journal = Journal(session)
        self._published = 0.0

    def tell(self, event: Event) -> None:
        event.at = time.time()
        self.tell_all([event])

    def tell_all(self, events: Sequence[Event]) -> None:
        self._record.step = self._journal.extend(events) or self._record.step

    def show_step(self, step: str) -> None:
        """Say what is going on now, without adding to the transcript."""
        self._record.step = step
        self.publish()

    def enter(self, state: State) -> None:
        self._record.state = state

    def count(self, steps: int, usage: Usage) -> None:
        self._record.steps, self._record.usage = steps, usage

    def publish(self) -> None:
        self._published = time.monotonic()
        with suppress(OSError):  # the verdict's own write reports a full disk
            self._session.write_record(self._record)

    def publish_soon(self) -> bool:
        """Publish unless that was done a moment ago, and say whether it was done now."""
        if due := time.monotonic() - self._published > _PUBLISH_INTERVAL:
            self.publish()
        return due

    def close(self) -> None:
        self._journal.close()
