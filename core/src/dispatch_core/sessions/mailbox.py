"""The corrections that wait for a running session's worker, one file each.

The folder exists while the session can still take one. The supervisor closes it with `rmdir`, which fails if a
correction has just arrived, and a correction cannot arrive once it is gone. So none is lost between the two.
"""

import os
import time
from pathlib import Path

from msgspec import Struct

from dispatch_core.sessions.store import Session
from dispatch_core.support.files import open_private


class Correction(Struct):
    id: str  # a UUID, as CLIs ask for
    text: str
    path: Path


class Mailbox:
    def __init__(self, session: Session) -> None:
        self._folder = session.folder / "mailbox"
        self._all_texts = session.folder / "corrections.txt"

    def open(self) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)

    def close(self) -> bool:
        """Take no more corrections, unless some are waiting. Returns whether it is closed."""
        try:
            self._folder.rmdir()
        except OSError:
            return not self.waiting()
        return True

    def post(self, text: str) -> bool:
        """Leave a correction, and say whether the mailbox was open."""
        from uuid import uuid4

        name = f"{time.time_ns()}_{uuid4()}"
        draft = self._folder.with_name(f".{name}")
        try:
            with open_private(draft, os.O_EXCL) as file:
                file.write(text.encode())
            draft.rename(self._folder / name)
        except FileNotFoundError:
            return False
        finally:
            draft.unlink(missing_ok=True)
        with open_private(self._all_texts, os.O_APPEND) as file:
            file.write(f"{text.strip()}\n\n".encode())
        return True

    def waiting(self) -> list[Correction]:
        """Return those that the worker has not been given, oldest first."""
        try:
            paths = sorted(self._folder.iterdir())
        except FileNotFoundError:
            return []
        return [Correction(path.name.partition("_")[2], path.read_bytes().decode(), path) for path in paths]

    def take_all(self) -> list[str]:
        corrections = self.waiting()
        for correction in corrections:
            correction.path.unlink()
        return [correction.text for correction in corrections]
