"""What every job answers, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct, field

from dispatch_core.sessions.record import Error, Outcome, Record, Usage
from dispatch_core.sessions.transcript import SessionEvent

if TYPE_CHECKING:
    from dispatch_core.delivery.parts import Part
    from dispatch_core.operations.follow_up import FollowUp

BY_THE_USER = Error("user", "Stopped by the user.")


class Step(Struct):
    """One session of a job."""

    session: str
    role: str
    worker: str
    outcome: Outcome | None = None
    seconds: float = 0
    usage: Usage = field(default_factory=Usage)


class StepEvent(Struct):
    """An event in one of a job's sessions."""

    session: str
    worker: str
    event: SessionEvent


class Told(Struct):
    """A worker that has been sent a correction."""

    session: str
    at_once: bool  # after its current step; otherwise as its next turn


Progress = SessionEvent | Step | StepEvent | str
"""What watching a job gives. A session has events. Other jobs have steps, their events, and notes as text."""


class Job(ABC):
    """Work with an id, a folder, a lock that is held while it runs, a state and a result."""

    id: str

    @abstractmethod
    def record(self) -> Record:
        """Return its state and outcome, under its own id."""

    @abstractmethod
    def result(self) -> str:
        """Return the id of the session whose commit is its result. Raises `DispatchError` if there is none."""

    @abstractmethod
    def wait(self, timeout: float | None = None) -> Record:
        """Return its record once it has ended. Raises `StillRunning` after `timeout` seconds."""

    @abstractmethod
    def watch(self, events: bool = True) -> Iterator[Progress]:
        """Yield all its progress so far, and then each new item until it ends. `events` includes the workers' own."""

    @abstractmethod
    def kill(self, reason: Error = BY_THE_USER) -> Record:
        """Stop it and its workers, and return once their work is saved."""

    @abstractmethod
    def resume(self, text: str | None, changes: "FollowUp") -> Record:
        """Let it go on, and return at once with the record of the job to follow."""

    @abstractmethod
    def tell(self, text: str) -> list[Told]:
        """Send a correction to its running workers. Raises `DispatchError` with the reason if none can take one."""

    def discard(self) -> Record:
        """Drop its result."""
        from dispatch_core.operations import deciding

        return deciding.discard(self.result())

    def steps(self) -> list[Step]:
        """Return the sessions that it has started."""
        return []

    def parts(self) -> "list[Part]":
        """Return the changes that its result was merged from, each after those that it builds on, if it was merged."""
        return []

    def summary(self) -> object:
        """Return what `--background --json` prints. Its `id` is the job's own."""
        return self.record()

    def report(self) -> object:
        """Return what `show --json` prints."""
        return self.record()

    def text(self) -> str | None:
        """Return what `show` prints, or None for the usual text."""
        return None
