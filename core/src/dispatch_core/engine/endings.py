"""How a turn can end, and how a request to stop arrives."""

import signal
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from dispatch_core.sessions.meta import OwnFailures
from dispatch_core.sessions.record import Error, Outcome

_LOOK_EVERY = 0.05  # seconds
_SIGNALS: dict[int, str] = {
    signal.SIGTERM: "The supervisor was told to stop.",
    signal.SIGHUP: "Its terminal was closed.",
}


class Ending(msgspec.Struct):
    outcome: Outcome
    error: Error | None = None
    own_failures: OwnFailures | None = None


class Interrupted(Exception):
    """The turn cannot go on."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


class StopRequests:
    """Listens for the signals that stop a supervisor, and for the file that `dispatch kill` writes."""

    def __init__(self, request: Path) -> None:
        self.meanwhile: Callable[[], None] = lambda: None  # called at each look, and so while any command runs
        self._request = request
        self._reason: Error | None = None
        self._last_look = 0.0
        for number in _SIGNALS:
            signal.signal(number, self._receive)

    def _receive(self, number: int, _frame: object) -> None:
        self._reason = Error("user", _SIGNALS[number])

    def check(self) -> Ending | None:
        """The ending that was asked for, if one was. Cheap enough to call for every line of output."""
        if not self._reason and time.monotonic() - self._last_look >= _LOOK_EVERY:
            try:
                self._reason = msgspec.json.decode(self._request.read_bytes(), type=Error)
            except FileNotFoundError:
                self._last_look = time.monotonic()
                self.meanwhile()
        return Ending("killed", self._reason) if self._reason else None

    def raise_if_asked(self) -> None:
        if ending := self.check():
            raise Interrupted(ending)
