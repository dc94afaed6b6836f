"""The name of the test that a verify command has reached, from the records that its runner is writing."""

import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from dispatch_core.engine.commands.output import redact
from dispatch_core.engine.progress import Progress
from dispatch_core.sessions.transcript import purpose_in_words
from dispatch_core.support.text import exact_line
from dispatch_core.toolchain.records import RUNNING_FILE, open_plain_file

_INTERVAL = 0.25
_TAIL_BYTES = 16_000


class _Named(msgspec.Struct):
    name: str


class RunningTest:
    """Keeps the record's `step` on the test that began or ended last."""

    def __init__(self, folder: Path, purpose: str, progress: Progress | None, secrets: list[bytes]) -> None:
        self._folder = folder
        self._purpose = purpose_in_words(purpose)
        self._progress = progress
        self._secrets = secrets
        self._looked = time.monotonic()
        self._shown: str | None = None

    def update(self) -> None:
        if not self._progress or time.monotonic() - self._looked < _INTERVAL:
            return
        self._looked = time.monotonic()
        with suppress(OSError):  # the command may write or remove anything in that folder
            if (name := self._latest_name()) and name != self._shown:
                self._shown = name
                self._progress.show_step(
                    exact_line(f"{self._purpose}: {redact(name.encode(), self._secrets).decode()}")
                )

    def _latest_name(self) -> str | None:
        files = [*(self._folder / "records").iterdir(), *self._folder.glob(RUNNING_FILE)]
        if not files:
            return None
        with open(max(files, key=lambda file: file.lstat().st_mtime_ns), "rb", opener=open_plain_file) as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            lines = file.read(_TAIL_BYTES).splitlines()
        for line in reversed(lines):
            with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                return msgspec.json.decode(line, type=_Named).name
        return None
