"""A patch in pages."""

import codecs
import os
import re
from pathlib import Path
from typing import BinaryIO

from dispatch_core import command
from dispatch_hosts.mcp.results import PAGE, Patch

_BINARY_LINE = re.compile(rb"((literal|delta) \d+|[A-Za-z]\S+)?\n")


def page_of(patch: Path | None, offset: int) -> Patch:
    """Read a page of whole lines, unless one is longer than a page. Offsets count the bytes of the stored patch."""
    if not patch:
        return Patch(patch="", total_bytes=0)
    size, page = patch.stat().st_size, bytearray()
    with patch.open("rb") as file:
        end = file.seek(min(offset, size))
        while (line := file.readline(PAGE)) and len(page) + len(line) <= PAGE:
            page += line
            if line == b"GIT binary patch\n":
                _skip_binary(file)
            end = file.tell()
    is_last = end >= size
    text, used = codecs.utf_8_decode(page, "surrogateescape", is_last)  # half a character is left for the next page
    continues_at = None if is_last else end - len(page) + used
    return Patch(patch=command.printable(text), continues_at=continues_at, total_bytes=size)


def _skip_binary(file: BinaryIO) -> None:
    """Move past a binary patch, which would fill dozens of pages with nothing that the host can read."""
    while _BINARY_LINE.fullmatch(line := file.readline(PAGE)):
        pass
    file.seek(-len(line), os.SEEK_CUR)
