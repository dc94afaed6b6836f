"""One file of a patch, in pages of numbered lines."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import count, islice, takewhile
from pathlib import Path
from typing import Literal

from msgspec import Struct

from dispatch_core import api, command
from dispatch_dashboard.reading.stamps import Stamp, stamp

_PAGE_LINES = 600
_LONGEST_LINE = 4000
_FILE_HEADER = b"diff --git "
_HUNK_HEADER = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
# Header lines that tell what the file's name and status do not.
_NOTES = ("old mode", "new mode", "new file mode 100755", "new file mode 120000", "new file mode 160000")


class Line(Struct, omit_defaults=True):
    kind: Literal["hunk", "note", "same", "added", "removed"]
    text: str
    old: int | None = None
    new: int | None = None
    colours: list[tuple[str, str]] = []  # the text in pieces, each with its class


def read_lines(patch: Path, number: int, skip: int = 0) -> tuple[list[Line], bool]:
    """A page of the patch's file `number`, and whether more follows."""
    lines = list(islice(each_line(patch, number), skip, skip + _PAGE_LINES + 1))
    return lines[:_PAGE_LINES], len(lines) > _PAGE_LINES


def each_line(patch: Path, number: int) -> Iterator[Line]:
    """Yield the lines of the patch's file `number`."""
    starts = _file_starts(patch, stamp(patch))
    if number >= len(starts):
        raise api.DispatchError("The patch has changed. Reload the page.")
    with patch.open("rb") as file:
        file.seek(starts[number])
        header = file.readline()
        own = takewhile(lambda line: line == header or not line.startswith(_FILE_HEADER), file)
        yield from _numbered(own)


@lru_cache(maxsize=16)
def _file_starts(patch: Path, _version: Stamp) -> list[int]:
    starts, offset, header = [], 0, b""
    with patch.open("rb") as file:
        for line in file:
            if line.startswith(_FILE_HEADER) and line != header:  # it repeats when a file becomes a link
                starts.append(offset)
                header = line
            offset += len(line)
    return starts


def _numbered(raw_lines: Iterator[bytes]) -> Iterator[Line]:
    old, new = count(), count()
    in_hunk = False
    for raw in raw_lines:
        line = command.clip(raw.removesuffix(b"\n").decode(errors="backslashreplace"), _LONGEST_LINE)
        mark, text = line[:1], line[1:]
        if hunk := _HUNK_HEADER.match(line):
            old, new, in_hunk = count(int(hunk[1])), count(int(hunk[2])), True
            yield Line("hunk", line)
        elif raw.startswith(_FILE_HEADER):
            in_hunk = False
        elif not in_hunk:
            if line == "GIT binary patch":
                yield Line("note", "Binary content is not shown.")
                return
            if line.startswith(_NOTES):
                yield Line("note", line)
        elif mark == "\\":
            yield Line("note", text.strip())
        elif mark == "+":
            yield Line("added", text, new=next(new))
        elif mark == "-":
            yield Line("removed", text, old=next(old))
        else:
            yield Line("same", text, next(old), next(new))
