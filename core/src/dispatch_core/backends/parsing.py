"""What most parsers need."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from dispatch_core.support.files import MEGABYTE, is_plain_file

T = TypeVar("T")

_LONGEST_LINE = 16 * MEGABYTE


def json_reader(shape: type[T]) -> Callable[[str | bytes], T | None]:
    """A function that reads JSON of this shape, and gives None for anything else that a CLI may print."""
    decode = msgspec.json.Decoder(shape).decode

    def read(text: str | bytes) -> T | None:
        try:
            return decode(text)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return None

    return read


def json_lines(log: Path, mark: str, shape: type[T]) -> Iterator[T]:
    """Read those lines of a CLI's log that contain `mark` and have this shape. A link is not followed."""
    if not is_plain_file(log):
        return
    read, wanted = json_reader(shape), mark.encode()
    with log.open("rb") as file:
        while line := file.readline(_LONGEST_LINE):
            if wanted in line and (entry := read(line)) is not None:
                yield entry


def tool_detail(arguments: object, names: Iterable[str]) -> str:
    """The first of the named arguments that a tool call has, such as its command or its path."""
    if isinstance(arguments, dict):
        return next((str(arguments[name]) for name in names if arguments.get(name)), "")
    return ""
