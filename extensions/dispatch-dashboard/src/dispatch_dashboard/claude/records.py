"""The lines of a transcript, as the same events that a worker's has."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from dispatch_core import api, command, plugin

_DETAIL_KEYS = ("command", "file_path", "pattern", "url", "query", "description", "skill", "prompt")
# What Claude Code wraps in tags and stores as if the user had written it.
_TAGS = (
    "command-[a-z]+|local-command-[a-z]+|bash-[a-z]+|user-memory-input|task-notification|system-reminder|ide_[a-z_]+"
)
_TAGGED = re.compile(rf"\s*<({_TAGS})>(.*?)</\1>", re.S)
_OUTPUTS = ("local-command-stdout", "local-command-stderr", "bash-stdout", "bash-stderr")
_SUMMARY = re.compile(r"<summary>(.*?)</summary>", re.S)


class _Block(Struct):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] = {}
    tool_use_id: str = ""
    content: str | list[Any] = ""
    is_error: bool | None = None


class _Message(Struct):
    content: str | list[Any] = ""
    model: str | None = None


class Entry(Struct, rename="camel"):
    type: str
    timestamp: datetime | None = None
    cwd: str | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    message: _Message | None = None
    subtype: str | None = None
    content: Any = None  # of a system entry
    custom_title: str | None = None
    ai_title: str | None = None
    last_prompt: str | None = None


_decode = msgspec.json.Decoder(Entry).decode


def entries_in(lines: Iterable[bytes]) -> Iterator[Entry]:
    for line in lines:
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            yield _decode(line)


def read_events(path: Path, offset: int, size: int) -> tuple[list[api.SessionEvent], int]:
    with path.open("rb") as file:
        file.seek(offset)
        lines = [line for line in file.readlines(size) if line.endswith(b"\n")]
    return [event for entry in entries_in(lines) for event in events_of(entry)], offset + sum(map(len, lines))


def events_of(entry: Entry) -> Iterator[api.SessionEvent]:
    at = entry.timestamp.timestamp() if entry.timestamp and entry.timestamp.tzinfo else 0
    if entry.subtype == "local_command" and isinstance(entry.content, str):
        yield from _as_typed(entry.content, at)
    if entry.type not in ("user", "assistant") or not entry.message or entry.is_meta:
        return
    if entry.is_compact_summary:
        yield plugin.Notice("The conversation was compacted.", at=at)
        return
    for block in _blocks(entry.message.content):
        if block.type == "tool_use":
            detail = next((value for key in _DETAIL_KEYS if isinstance(value := block.input.get(key), str)), "")
            yield plugin.ToolStarted(block.id, block.name, detail, at=at)
        elif block.type == "tool_result":
            output = "\n".join(part.text for part in _blocks(block.content))
            yield plugin.ToolFinished(block.tool_use_id, not block.is_error, output, at=at)
        elif block.type == "text" and entry.type == "assistant":
            yield plugin.Text(block.text, at=at)
        elif block.type == "text":
            yield from _as_typed(block.text, at)


def _as_typed(stored: str, at: float) -> Iterator[api.SessionEvent]:
    """Yield what the user typed and what their command printed, without the tags that these are stored in."""
    parts, position = dict[str, str](), 0
    while tagged := _TAGGED.match(stored, position):
        parts[tagged[1]], position = tagged[2].strip(), tagged.end()
    typed = [parts.get("command-name"), parts.get("command-args"), stored[position:].strip()]
    for tag, sign in (("bash-input", "!"), ("user-memory-input", "#")):
        if tag in parts:
            typed.insert(0, f"{sign} {parts[tag]}")
    if any(typed):
        yield api.TurnStarted(0, " ".join(filter(None, typed)), at=at)
    if output := "\n".join(filter(None, map(parts.get, _OUTPUTS))):
        yield plugin.ToolFinished("", True, output, name="output", detail=command.one_line(output), at=at)
    if summary := _SUMMARY.search(parts.get("task-notification", "")):
        yield plugin.Notice(summary[1], at=at)


def _blocks(content: str | list[Any]) -> Iterator[_Block]:
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        with suppress(msgspec.ValidationError):
            yield msgspec.convert(block, _Block)
