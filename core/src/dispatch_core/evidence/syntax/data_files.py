"""The tables in the small data files that a change writes and its source names."""

import csv
import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import PurePosixPath

from dispatch_core.evidence.syntax.constants import Value
from dispatch_core.evidence.syntax.source import ChangedSource
from dispatch_core.evidence.syntax.sources import Sources
from dispatch_core.toolchain.language import string_value
from dispatch_core.toolchain.tree import Node

_ENDINGS = (".json", ".toml", ".csv")
_MAX_BYTES = 20_000  # tests do not spell out all of a larger table


def named_tables(changed: ChangedSource, sources: Sources) -> Iterator[tuple[Node, list[list[Value]]]]:
    """Yield each string that names a changed data file, with the rows of that file."""
    for node in changed.after.of(changed.language.strings):
        text = string_value(node)
        if not text.lower().endswith(_ENDINGS) or changed.is_test(node):
            continue
        for path in sources.changed_paths:
            if PurePosixPath(path).name == PurePosixPath(text).name and not sources.project.is_test(path):
                yield node, _rows(path.lower(), sources.project.read(path))


def _rows(path: str, content: bytes) -> list[list[Value]]:
    """Return the rows of a flat table, each with its answer last. Any other file has none."""
    if len(content) > _MAX_BYTES:
        return []
    table: object
    try:
        text = content.decode("utf-8-sig")
        if path.endswith(".csv"):
            table = [row for row in csv.reader(text.splitlines()) if row]
        else:
            table = json.loads(text) if path.endswith(".json") else tomllib.loads(text)
    except (ValueError, RecursionError, csv.Error):
        return []
    if isinstance(table, dict):
        table = [list(pair) for pair in table.items()]
    if not isinstance(table, list):
        return []
    rows = []
    for row in table:
        cells = list(row.values()) if isinstance(row, dict) else row
        if not isinstance(cells, list) or len(cells) < 2 or not all(type(cell) in (str, int, float) for cell in cells):
            return []
        rows.append([_value(str(cell)) for cell in cells])
    has_heading = path.endswith(".csv") and bool(rows) and all(isinstance(cell, str) for cell in rows[0])
    return rows[1:] if has_heading else rows


def _value(cell: str) -> Value:
    return abs(float(cell)) if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", cell) else cell
