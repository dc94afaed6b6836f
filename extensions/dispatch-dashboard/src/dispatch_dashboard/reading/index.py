"""One small row for each session, remembered so that a search reads only the records that changed."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from msgspec import Struct

from dispatch_core import api, command

Group = Literal["running", "waiting", "failed", "closed"]
_SEARCHED_FILES = 200


class Row(Struct, gc=False):
    id: str
    title: str
    backend: str
    model: str | None
    repository: str
    parent: str | None
    race: str | None  # the one that it is a candidate in
    plan: str | None  # the one that it is a task of
    group: Group
    state: api.State
    outcome: api.Outcome | None
    verify: str | None
    step: str | None  # what it is doing, or why it stopped
    files: int
    added: int
    removed: int
    applied: bool
    discarded: bool
    usage: api.Usage
    started_at: datetime
    finished_at: datetime | None


def row_of(record: api.Record) -> Row:
    added, removed = record.lines_changed
    return Row(
        id=record.id,
        title=record.title,
        backend=record.backend,
        model=record.model,
        repository=record.repository,
        parent=record.parent,
        race=record.tags.get("flow") if record.tags.get("role") == "candidate" else None,
        plan=record.tags.get("plan") if "task" in record.tags else None,
        group=_group(record),
        state=record.state,
        outcome=record.outcome,
        verify=record.verify.status,
        step=command.one_line(record.error.message) if record.error else record.step,
        files=len(record.files),
        added=added,
        removed=removed,
        applied=record.applied,
        discarded=record.discarded,
        usage=record.usage,
        started_at=record.started_at,
        finished_at=record.finished_at,
    )


def _group(record: api.Record) -> Group:
    if record.state != "finished":
        return "running"
    if record.discarded or (record.applied and not record.in_place):
        return "closed"
    if record.applies_as_it_is:
        return "waiting" if record.has_unapplied_work else "closed"
    return "waiting" if record.outcome == "needs_input" else "failed"


class _Entry(Struct, gc=False):
    row: Row
    text: str  # what a search looks in
    version: object  # of its record
    checked_at: object = None  # the revision


class Index:
    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}

    def rows(self, search: str = "") -> Iterator[Row]:
        """Yield those that hold every word of `search`: running ones first, then the newest."""
        revision, ids, words = api.revision(), api.session_ids(), search.casefold().split()
        if len(self._entries) > len(ids):
            self._entries = {name: entry for name in ids if (entry := self._entries.get(name))}
        for name in ids:
            entry = self._entries.get(name)
            if not entry or entry.checked_at != revision or entry.row.state != "finished":
                try:
                    entry = self._entries[name] = _up_to_date(name, entry)
                except (api.DispatchError, FileNotFoundError):  # half made, damaged, or removed meanwhile
                    continue
                entry.checked_at = revision
            if all(map(entry.text.__contains__, words)):
                yield entry.row


def _up_to_date(name: str, known: _Entry | None) -> _Entry:
    record, version = api.read_if_changed(name, known.version if known else None)
    if not record:
        assert known
        return known
    row = row_of(record)
    words = (name, row.title, record.worker, row.repository, row.outcome or row.state)
    text = "\n".join([*words, *record.tags.values(), *(file.path for file in record.files[:_SEARCHED_FILES])])
    return _Entry(row, text.casefold(), version)


INDEX = Index()
