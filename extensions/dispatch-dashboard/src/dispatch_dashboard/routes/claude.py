"""Claude Code's conversations."""

import time
from collections import Counter
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from dispatch_core import api
from dispatch_dashboard.claude import conversations, files, records
from dispatch_dashboard.reading.index import INDEX
from dispatch_dashboard.reading.pages import Offset, Page, read_page
from dispatch_dashboard.reading.stamps import stamp
from dispatch_dashboard.server.changes import Probe, Topics
from dispatch_dashboard.server.endpoints import get

_SURVEY_SECONDS = 2


def listing(limit: Annotated[int, Meta(ge=1)] = 50) -> object:
    rows = conversations.conversations(limit + 1)
    workers = Counter(row.parent for row in INDEX.rows() if row.parent)
    return {"rows": rows[:limit], "more": len(rows) > limit, "workers": workers}


def conversation(name: str) -> object:
    path = files.find_transcript(name)
    return {
        "conversation": conversations.describe(path, files.statuses()),
        "subagents": conversations.subagents(path),
        "workers": [row for row in INDEX.rows() if row.parent == name],
    }


def events(name: str, agent: str | None = None, after: Offset | None = None, before: Offset | None = None) -> Page:
    path = files.find_transcript(name, agent)
    return read_page(partial(api.line_start, path), partial(records.read_events, path), after, before)


def _list_probe(_: str) -> Probe:
    """Follows the open conversations closely, and surveys the rest when one opens or closes, and by the clock."""
    processes, projects = files.home() / "sessions", files.home() / "projects"

    @lru_cache(maxsize=1)
    def survey(_when: object) -> tuple[object, list[Path]]:
        statuses = files.statuses()
        transcripts = [path for name in statuses if (path := files.transcript_of(name))]
        return (statuses, list(map(stamp, projects.glob("*")))), transcripts

    def probe() -> object:
        # A crash changes no file, and a short conversation may come and go between two looks.
        period = time.monotonic() // _SURVEY_SECONDS
        overview, transcripts = survey((tuple(map(stamp, processes.glob("*.json"))), period))
        return overview, list(map(stamp, transcripts))

    return probe


def _conversation_probe(subject: str) -> Probe:
    name, _, agent = subject.partition("/")
    main, shown = files.find_transcript(name), files.find_transcript(name, agent)
    paths = [main, shown, main.with_suffix("") / "subagents"]
    return lambda: list(map(stamp, paths))


ROUTES = [get("/claude", listing), get("/claude/{name}", conversation), get("/claude/{name}/events", events)]
TOPICS: Topics = {"conversations": _list_probe, "conversation": _conversation_probe}
