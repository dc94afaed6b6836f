"""The list of sessions, and the list of the jobs that are made of them."""

from collections import Counter
from contextlib import suppress
from typing import Annotated

from msgspec import Meta

from dispatch_core import api
from dispatch_dashboard.reading.index import INDEX, Entry, entry_of, in_order
from dispatch_dashboard.reading.rows import Group, job_row
from dispatch_dashboard.reading.stamps import jobs_stamp
from dispatch_dashboard.server.changes import Topics
from dispatch_dashboard.server.endpoints import get

Limit = Annotated[int, Meta(ge=1, le=1_000_000)]


def sessions(
    search: str = "",
    group: Group | None = None,
    backend: str | None = None,
    repository: str | None = None,
    limit: Limit = 50,
) -> object:
    return _listing(INDEX.entries(), search, group, {"backend": backend, "repository": repository}, limit)


def jobs(
    search: str = "",
    group: Group | None = None,
    kind: str | None = None,
    repository: str | None = None,
    limit: Limit = 50,
) -> object:
    entries = []
    for job in api.composite_jobs():
        with suppress(api.DispatchError, FileNotFoundError):  # damaged, or removed meanwhile
            record = job.record()
            entries.append(entry_of(job_row(job, record), record))
    return _listing(in_order(entries), search, group, {"kind": kind, "repository": repository}, limit)


def _listing(
    entries: list[Entry], search: str, group: Group | None, menus: dict[str, str | None], limit: int
) -> object:
    """Return the first rows that match, how many match in each group, and the values that each menu offers."""
    offered = {field: sorted({getattr(entry.row, field) for entry in entries}) for field in menus}
    for word in search.casefold().split():
        entries = [entry for entry in entries if word in entry.text]
    for field, chosen in menus.items():
        if chosen:
            entries = [entry for entry in entries if getattr(entry.row, field) == chosen]
    rows = [entry.row for entry in entries if group in (None, entry.row.group)]
    return {
        "rows": rows[:limit],
        "more": len(rows) > limit,
        "groups": Counter(entry.row.group for entry in entries),
        "menus": offered,
    }


ROUTES = [get("/sessions", sessions), get("/jobs", jobs)]
TOPICS: Topics = {"sessions": lambda _: api.revision, "jobs": lambda _: lambda: (api.revision(), jobs_stamp())}
