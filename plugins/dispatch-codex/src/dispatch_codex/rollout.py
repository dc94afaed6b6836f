"""Codex's log of a conversation. Its output names no model, and counts tokens only when a turn succeeds."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec.structs import astuple

from dispatch_core.plugin import Tokens, json_lines, json_reader

_TAIL = 1 << 20  # bytes


class Usage(msgspec.Struct):
    """In the order of `Tokens`."""

    input_tokens: int | None = None
    cached_input_tokens: int | None = None
    output_tokens: int | None = None
    cache_write_input_tokens: int | None = None

    def plus(self, other: "Usage") -> "Usage":
        pairs = zip(astuple(self), astuple(other), strict=True)
        return Usage(*((own or 0) + more if more else own for own, more in pairs))


class _Info(msgspec.Struct):
    total_token_usage: Usage | None = None


class _Payload(msgspec.Struct):
    model: str | None = None
    model_provider: str | None = None
    id: str | None = None
    session_id: str | None = None  # the id of the conversation, which a subagent's own id differs from
    usage: Usage | None = None
    info: _Info | None = None
    rate_limits: dict[str, Any] | None = None


class Entry(msgspec.Struct):
    type: str
    payload: _Payload
    timestamp: datetime | None = None


_read_entry = json_reader(Entry)


def logs_in(home: Path) -> list[Path]:
    """The newest first."""
    logs = (path for path in home.glob("sessions/*/*/*/rollout-*.jsonl") if path.is_file() and not path.is_symlink())
    return sorted(logs, key=lambda path: path.stat().st_mtime, reverse=True)


def provider_so_far(home: Path) -> str | None:
    """The provider of the conversation in a private home, as the first line of its log names it."""
    return next((opening.model_provider for opening in map(_opening, logs_in(home)) if opening), None)


def stored_tokens(home: Path, interactive: bool) -> Iterator[Tokens]:
    """Those of each call by a subagent, and at a terminal of every call but the one that names the conversation."""
    for log in logs_in(home):
        opening = _opening(log)
        if not (interactive or (opening and opening.session_id not in (None, opening.id))):
            continue
        for entry in json_lines(log, '"token_usage_record"', Entry):
            if entry.type == "token_usage_record" and entry.payload.usage:
                sent, cached, output, written = astuple(entry.payload.usage)
                yield Tokens(sent, cached, output, written, model=entry.payload.model, partial=interactive)


def _opening(log: Path) -> _Payload | None:
    with log.open("rb") as file:
        first = _read_entry(file.readline(_TAIL))
    return first.payload if first else None


def _entry(line: bytes) -> Entry | None:
    """Only those that tell of the model or its use."""
    return _read_entry(line) if b'"token_count"' in line or b'"turn_context"' in line else None


def last_entries(log: Path) -> Iterator[Entry]:
    """From the end of the log backwards."""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL))
        return filter(None, map(_entry, reversed(file.read(_TAIL).split(b"\n"))))


class Conversation:
    """Follows one log as it grows."""

    def __init__(self, home: Path, thread: str) -> None:
        self.model: str | None = None  # of the last turn
        self.usage: Usage | None = None  # Codex's count, if that turn has had a reply
        self._home, self._thread = home, thread
        self._position = 0
        self._latest = self._forgotten = Usage()

    def catch_up(self) -> Self:
        with suppress(OSError, StopIteration):  # the worker can do as it likes with its own state
            log = next(log for log in logs_in(self._home) if log.stem.endswith(self._thread))
            with log.open("rb") as file:
                file.seek(self._position)
                # A huge line comes in pieces, and one that is still being written waits.
                while (line := file.readline(_TAIL)).endswith(b"\n") or len(line) == _TAIL:
                    self._position += len(line)
                    self._take(_entry(line))
        return self

    def _take(self, entry: Entry | None) -> None:
        if entry and entry.type == "turn_context":
            self.model, self.usage = entry.payload.model, None
        elif entry and entry.payload.info and (usage := entry.payload.info.total_token_usage):
            if usage.input_tokens == 0:  # Codex starts its count again when the context overflows
                self._forgotten = self._forgotten.plus(self._latest)
            self.usage = self._latest = usage

    def tokens(self, count: Usage) -> Tokens:
        sent, cached, output, written = astuple(count.plus(self._forgotten))
        return Tokens(sent, cached, output, written, covers="conversation")
