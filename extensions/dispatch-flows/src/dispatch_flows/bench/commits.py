"""Reading the commits that could become tasks."""

import os
import re
from collections.abc import Iterator

from msgspec import Struct

from dispatch_core import api, command

_PAGE = 100
_TRAILER = r"(?im)^([\w-]+-by: .*|change-id: .*|\(cherry picked from commit \w+\))$"


class Commit(Struct):
    id: str
    parent: str
    message: str  # without the lines that name people
    lines: dict[str, int]  # added and removed, in each changed file

    @property
    def subject(self) -> str:
        return command.one_line(self.message.partition("\n")[0], 72)


def commits(repository: api.Repository, head: str, folder: str, most: int) -> Iterator[Commit]:
    """Yield the newest commits that have one parent, and that touch `folder`."""
    options = ("-z", "--numstat", "--no-renames", "--no-merges", "--full-diff", "--no-ext-diff", "--no-textconv")
    form = ("--no-show-signature", "--no-color", "--encoding=UTF-8", "--format=%H %P%x00%B", "--min-parents=1")
    paths = [] if folder == "." else [f":(literal){folder}"]
    for skipped in range(0, most, _PAGE):
        page = (f"--skip={skipped}", f"--max-count={min(_PAGE, most - skipped)}")
        found = parse_log(repository.git.start("log", *options, *form, *page, head, "--", *paths).output())
        yield from found
        if len(found) < _PAGE:
            return


def parse_log(log: bytes) -> list[Commit]:
    found: list[Commit] = []
    items = iter(log.split(b"\0")[:-1])
    for item in items:
        if counts := re.fullmatch(rb"\n?(\d+|-)\t(\d+|-)\t(.*)", item, re.DOTALL):
            lines = sum(int(count) for count in counts.groups()[:2] if count != b"-")
            found[-1].lines[os.fsdecode(counts[3])] = lines
        elif ids := item.decode().split():
            message = next(items).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
            found.append(Commit(ids[0], ids[1], re.sub(_TRAILER, "", message).strip(), {}))
    return found
