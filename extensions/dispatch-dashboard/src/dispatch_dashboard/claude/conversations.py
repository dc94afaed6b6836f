"""What a list says of a conversation, and the tree of its subagents."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from dispatch_core import api, command
from dispatch_dashboard.claude import files
from dispatch_dashboard.claude.records import entries_in, events_of
from dispatch_dashboard.reading.stamps import Stamp, stamp

_END_BYTES = 128 * 1024
_LONGEST_SILENCE = 600  # seconds; a subagent that was killed is never marked as finished
_URGENCY = {"busy": 0, "waiting": 1}


class Summary(Struct):
    title: str = ""
    folder: str | None = None
    model: str | None = None


class Conversation(Summary, kw_only=True):
    id: str
    status: str  # busy, waiting, idle, or closed when it has no process
    updated_at: float


class _AgentMeta(Struct, rename="camel"):
    agent_type: str | None = None
    description: str | None = None
    parent_agent_id: str | None = None
    tool_use_id: str | None = None
    spawn_depth: int = 1
    finished: bool = False


class Subagent(Struct):
    id: str
    title: str
    kind: str | None
    depth: int
    call: str | None  # the id of the tool call that started it
    working: bool


def conversations(limit: int) -> list[Conversation]:
    """List the busy conversations first, then the other open ones, then the newest."""
    paths, statuses = files.transcripts(), files.statuses()

    def rank(name: str) -> tuple[int, int]:
        return _URGENCY.get(statuses[name], 2) if name in statuses else 3, -stamp(paths[name]).modified

    return [describe(paths[name], statuses) for name in sorted(paths, key=rank)[:limit]]


def describe(path: Path, statuses: dict[str, str]) -> Conversation:
    version = stamp(path)
    summary, status = _summarise(path, version), statuses.get(path.stem, "closed")
    return Conversation(
        summary.title, summary.folder, summary.model, id=path.stem, status=status, updated_at=version.modified / 1e9
    )


@lru_cache(maxsize=2048)
def _summarise(path: Path, version: Stamp) -> Summary:
    """Find a conversation's title, folder and model, reading only the two ends of its file."""
    summary = Summary()
    named = generated = first = last = None
    for entry in entries_in(_lines_at_the_ends(path, version.size)):
        named = entry.custom_title or named
        generated = entry.ai_title or generated
        last = entry.last_prompt or last
        summary.folder = summary.folder or entry.cwd
        if entry.message and entry.message.model and entry.message.model != "<synthetic>":
            summary.model = entry.message.model
        prompts = [event.prompt for event in events_of(entry) if isinstance(event, api.TurnStarted)]
        last = last or next(iter(prompts), None)
        first = first or next((text for text in prompts if not text.startswith(("/", "!"))), None)  # not a command
    summary.title = command.one_line(named or generated or first or last or "Untitled", 120)
    return summary


def _lines_at_the_ends(path: Path, size: int) -> Iterator[bytes]:
    with suppress(OSError), path.open("rb") as file:
        yield from file.readlines(_END_BYTES)
        file.seek(max(file.tell(), size - _END_BYTES))
        yield from file.readlines(_END_BYTES)


def subagents(transcript: Path) -> list[Subagent]:
    """List a conversation's subagents, each followed by those that it started."""
    paths = files.subagent_transcripts(transcript)
    metas = {
        name: files.read_json(path.with_suffix(".meta.json"), _AgentMeta) or _AgentMeta()
        for name, path in paths.items()
    }
    children = defaultdict(list)
    for name in sorted(paths, key=lambda name: stamp(paths[name].with_suffix(".meta.json"))):
        parent = metas[name].parent_agent_id
        children[parent if parent in paths else None].append(name)

    def below(parent: str | None, depth: int) -> Iterator[Subagent]:
        for name in children[parent]:
            meta, version = metas[name], stamp(paths[name])
            working = not meta.finished and time.time() - version.modified / 1e9 < _LONGEST_SILENCE
            title = meta.description or _summarise(paths[name], version).title
            own_depth = max(depth, meta.spawn_depth)
            yield Subagent(name, command.one_line(title), meta.agent_type, own_depth, meta.tool_use_id, working)
            yield from below(name, own_depth + 1)

    return list(below(None, 1))
