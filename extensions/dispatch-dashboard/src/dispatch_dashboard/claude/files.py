"""Where the conversations are, and which have a live process."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
import psutil
from msgspec import Struct

from dispatch_core import api

_Shape = TypeVar("_Shape")
_CLOCK_SLACK = 5  # seconds


class _Process(Struct, rename="camel"):
    pid: int
    session_id: str
    started_at: float | None = None  # milliseconds since the epoch
    status: str = "idle"


def home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def transcripts() -> dict[str, Path]:
    """Map each conversation's id to its file. Older versions kept subagents in the same folder."""
    return {path.stem: path for path in home().glob("projects/*/*.jsonl") if not path.name.startswith("agent-")}


def transcript_of(conversation: str) -> Path | None:
    is_id = re.fullmatch(r"[\w-]{1,100}", conversation)
    return next(home().glob(f"projects/*/{conversation}.jsonl"), None) if is_id else None


def find_transcript(conversation: str, agent: str | None = None) -> Path:
    path = transcript_of(conversation)
    if path and agent:
        path = subagent_transcripts(path).get(agent)
    if not path:
        raise api.DispatchError(f"Claude Code has no such conversation in {home()}.")
    return path


def subagent_transcripts(transcript: Path) -> dict[str, Path]:
    paths = transcript.with_suffix("").glob("subagents/**/agent-*.jsonl")
    return {path.stem.removeprefix("agent-"): path for path in paths}


def statuses() -> dict[str, str]:
    """Map the id of each open conversation to `busy`, `waiting` or `idle`."""
    return {process.session_id: process.status for process in _live_processes()}


def _live_processes() -> Iterator[_Process]:
    for path in home().glob("sessions/*.json"):
        if process := read_json(path, _Process):
            # A crash leaves the file behind, and its pid may go to a younger process.
            with suppress(psutil.Error, ValueError, OverflowError):
                born = psutil.Process(process.pid).create_time()
                if process.started_at is None or born <= process.started_at / 1000 + _CLOCK_SLACK:
                    yield process


def read_json(path: Path, shape: type[_Shape]) -> _Shape | None:
    with suppress(OSError, msgspec.DecodeError, UnicodeError):
        return msgspec.json.decode(path.read_bytes(), type=shape)
    return None
