"""One small row for each session, remembered so that a list reads only the records that changed."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from threading import Lock

from msgspec import Struct

from dispatch_core import api
from dispatch_dashboard.reading.rows import Row, row_of, searched_text


class Entry(Struct, gc=False):
    row: Row
    text: str  # what a search looks in
    version: object = None  # of its record


def entry_of(row: Row, record: api.Record, version: object = None) -> Entry:
    return Entry(row, searched_text(row, record), version)


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    """Put running ones first, and then those that ended last."""

    def rank(entry: Entry) -> tuple[bool, datetime]:
        return not entry.row.finished_at, entry.row.finished_at or entry.row.started_at

    return sorted(entries, key=rank, reverse=True)


class Index:
    def __init__(self) -> None:
        self._entries: list[Entry] = []
        self._revision: object = None
        self._lock = Lock()

    def entries(self) -> list[Entry]:
        with self._lock:
            revision = api.revision()
            if revision is None or revision != self._revision:
                self._entries, self._revision = self._read(), revision
            return self._entries

    def rows(self) -> list[Row]:
        return [entry.row for entry in self.entries()]

    def _read(self) -> list[Entry]:
        known = {entry.row.id: entry for entry in self._entries}
        entries = []
        for name in api.session_ids():
            with suppress(api.DispatchError, FileNotFoundError):  # half made, damaged, or removed meanwhile
                record, version = api.read_if_changed(name, known[name].version if name in known else None)
                entries.append(entry_of(row_of(record), record, version) if record else known[name])
        return in_order(entries)


INDEX = Index()
