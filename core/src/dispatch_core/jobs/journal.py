"""A file that entries are added to, one JSON value a line. A crash loses at most the line that was being written."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from dispatch_core.support.files import write_atomically

T = TypeVar("T")


class Journal(Generic[T]):
    def __init__(self, path: Path, entry_type: Any) -> None:
        self.path = path
        self._entry_type = entry_type

    def add(self, entry: T, *, durable: bool = False) -> None:
        """Append an entry. Any thread may. A `durable` one also survives a power cut."""
        line = msgspec.json.encode(entry) + b"\n"
        with open(os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
            size = file.tell()
            if size and os.pread(file.fileno(), 1, size - 1) != b"\n":  # or this entry would join a cut line
                line = b"\n" + line
            file.write(line)
            file.flush()
            if durable:
                os.fsync(file.fileno())

    def read(self, offset: int = 0) -> tuple[list[T], int]:
        """Return the whole entries from `offset` on, and the offset after them."""
        decoder = msgspec.json.Decoder(self._entry_type)
        entries = []
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(offset)
            for line in file:
                if line.endswith(b"\n"):
                    offset += len(line)
                    with suppress(msgspec.DecodeError, UnicodeError):  # cut by a crash or a full disk
                        entries.append(decoder.decode(line))
        return entries, offset

    def replace(self, entries: Iterable[T]) -> None:
        """Make these the only entries."""
        write_atomically(self.path, msgspec.json.Encoder().encode_lines(entries))
