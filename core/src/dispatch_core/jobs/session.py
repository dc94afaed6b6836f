"""A session as a job. It is its own result."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from dispatch_core.jobs.job import BY_THE_USER, Job, Progress, Told
from dispatch_core.operations import reading
from dispatch_core.sessions.record import Error, Record
from dispatch_core.sessions.store import Session
from dispatch_core.support.errors import DispatchError

if TYPE_CHECKING:
    from dispatch_core.operations.follow_up import FollowUp


class SessionJob(Job):
    """The engine is imported only by the methods that need it, so that reading stays quick."""

    def __init__(self, session: Session) -> None:
        self.id = session.id
        self._session = session

    def record(self) -> Record:
        return reading.current(self._session)

    def result(self) -> str:
        return self.id

    def wait(self, timeout: float | None = None) -> Record:
        return reading.wait(self.id, timeout)

    def watch(self, events: bool = True) -> Iterator[Progress]:
        return reading.watch(self.id)

    def kill(self, reason: Error = BY_THE_USER) -> Record:
        from dispatch_core.operations import steering

        return steering.kill(self.id, kind=reason.kind, message=reason.message)

    def tell(self, text: str) -> list[Told]:
        from dispatch_core.operations import steering

        return [Told(self.id, steering.tell(self.id, text))]

    def resume(self, text: str | None, changes: "FollowUp") -> Record:
        from dispatch_core.operations import resuming

        if text is None:
            raise DispatchError(f'A session needs a message: `dispatch resume {self.id} "continue"`.')
        warnings = []
        if changes.apply:
            from dispatch_core.jobs.actions import apply_warnings  # which finds jobs through this module

            warnings = apply_warnings(self.id)
        return resuming.resume(self.id, text, changes, warnings=warnings)
