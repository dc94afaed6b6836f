"""A session's files, for those who show them. With these, nobody outside the core needs to know its folder."""

import os
from typing import Literal

from msgspec import Struct

from dispatch_core.operations.reading import current
from dispatch_core.sessions.record import Record
from dispatch_core.sessions.store import Session, find_session
from dispatch_core.support import places

LogName = Literal["prompt", "verify", "setup", "corrections"]
_FILES: dict[LogName, str] = {
    "prompt": "prompt.txt",
    "verify": "verify.log",
    "setup": "setup.log",
    "corrections": "corrections.txt",
}
_CHUNK = 32 * 1024


class Excerpt(Struct):
    text: str
    left_out: int  # bytes
    path: str  # of the whole, to tell a person


def read_log(session_id: str, name: LogName, most: int | None = None, *, from_end: bool = False) -> Excerpt:
    """Read a session's first prompt, its corrections, or its latest verify or setup log, up to `most` bytes."""
    path = find_session(session_id).folder / _FILES[name]
    try:
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            wanted = size if most is None else min(size, most)
            file.seek(size - wanted if from_end else 0)
            return Excerpt(file.read(wanted).decode(errors="replace"), size - wanted, str(path))
    except FileNotFoundError:
        return Excerpt("", 0, str(path))


def event_offset(session_id: str, near: int | None = None) -> int:
    """Return the last offset for `read_events` at or before `near`. With none, that is where the events end."""
    return line_start(find_session(session_id).folder / "transcript.jsonl", near)


def line_start(path: os.PathLike[str], offset: int | None = None) -> int:
    """Return where the line that holds `offset` begins, or with none where the file's whole lines end."""
    try:
        with open(path, "rb") as file:
            size = file.seek(0, os.SEEK_END)
            end = size if offset is None else min(offset, size)
            while end:
                start = file.seek(max(0, end - _CHUNK))
                if (newline := file.read(end - start).rfind(b"\n")) >= 0:
                    return start + newline + 1
                end = start
    except FileNotFoundError:
        pass
    return 0


def session_revision(session_id: str) -> object:
    """Return a cheap value that differs whenever a session's record, events or verify output do."""
    folder = Session(session_id).folder
    return [_stamp(f"{folder}/{name}") for name in ("status.json", "transcript.jsonl", "verify.log")]


def read_if_changed(session_id: str, known_version: object) -> tuple[Record | None, object]:
    """Return the record of one of `session_ids()` and its version. The record is None if it is the known version."""
    state = places.state()
    version = _stamp(f"{state}/sessions/{session_id}/status.json")
    if version and version == known_version:
        return None, version
    record = current(Session(session_id, state))
    return record, version if record.state == "finished" else None  # a supervisor's death changes no file


def _stamp(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
