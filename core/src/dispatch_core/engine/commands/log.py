"""The log of the project's own commands, without secrets and of a bounded size."""

from contextlib import suppress
from typing import BinaryIO

from dispatch_core.engine.commands.output import LineBuffer
from dispatch_core.support.files import MEGABYTE
from dispatch_core.support.text import last_lines
from dispatch_core.system.process import Pipe

_LOG_LIMIT = 50 * MEGABYTE
TAIL_BYTES = 6000
TAIL_LINES = 60


class CommandLog:
    """Keeps the start of the output on disk, and the end of the current command's in memory."""

    def __init__(self, file: BinaryIO, secrets: list[bytes]) -> None:
        self._file = file
        self._buffers = {pipe: LineBuffer(secrets, lambda: None) for pipe in ("stdout", "stderr")}
        self._size = 0
        self._tail = b""
        self._copy: BinaryIO | None = None

    @property
    def tail(self) -> str:
        return last_lines(self._tail.decode(errors="replace"), TAIL_LINES)

    def begin_command(self, line: str, copy: BinaryIO) -> None:
        """Start on the next command, whose output also goes to `copy`."""
        self.write(f"$ {line}\n".encode())
        self._tail, self._copy = b"", copy

    def receive(self, pipe: Pipe, chunk: bytes) -> None:
        self.write(self._buffers[pipe].feed(chunk))

    def write(self, data: bytes) -> None:
        self._tail = (self._tail + data[-TAIL_BYTES:])[-TAIL_BYTES:]
        if self._size < _LOG_LIMIT:
            self._store(data)
        self._size += len(data)

    def end_command(self) -> None:
        for buffer in self._buffers.values():
            self.write(buffer.flush())
        if self._size >= _LOG_LIMIT:
            self._store(b"[the log is cut short here; the output ended with]\n" + self._tail)
        self._copy = None

    def _store(self, data: bytes) -> None:
        with suppress(OSError):  # a full disk
            for file in filter(None, (self._file, self._copy)):
                file.write(data)
