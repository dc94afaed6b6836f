"""Passing corrections to a CLI that reads further messages while it works."""

import time
from collections.abc import Callable

from dispatch_core.backends.events import Heard
from dispatch_core.engine.worker import brief
from dispatch_core.sessions.mailbox import Correction, Mailbox

_LOOK_EVERY = 0.1  # seconds


class LiveCorrections:
    """A correction leaves the mailbox only when the CLI has heard it. Any other becomes the next turn."""

    def __init__(self, mailbox: Mailbox, encode: Callable[[str, str], str]) -> None:
        self._mailbox = mailbox
        self._encode = encode
        self._sent: dict[str, Correction] = {}
        self._last_look = 0.0

    def to_send(self) -> bytes:
        """Return the input for those that have arrived since the last call. Cheap enough to call for every line."""
        if time.monotonic() - self._last_look < _LOOK_EVERY:
            return b""
        self._last_look = time.monotonic()
        new = [correction for correction in self._mailbox.waiting() if correction.id not in self._sent]
        self._sent |= {correction.id: correction for correction in new}
        return "".join(self._encode(one.id, brief.corrections([one.text])) for one in new).encode()

    def note_heard(self, event: Heard) -> None:
        if correction := self._sent.get(event.id):
            correction.path.unlink(missing_ok=True)
            event.text = correction.text
