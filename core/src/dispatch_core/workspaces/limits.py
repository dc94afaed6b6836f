"""What is too large to record: git would need gigabytes of memory for it, or paths longer than the system takes."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from dispatch_core.support.files import MEGABYTE

_LARGEST_FILE_MB = 256
_MOST_LEVELS = 100

LIMITS = f"over {_LARGEST_FILE_MB} MB or {_MOST_LEVELS} folders deep"


def is_deepest(root: Path, folder: str) -> bool:
    """Whether a walk of `root` must stop at `folder`. Much further down, `os.walk` would run out of stack."""
    return folder.count("/") - str(root).count("/") >= _MOST_LEVELS


def past_the_limits(root: Path, paths: Iterable[str]) -> list[str]:
    """The files that are too large, and the outermost folders that are too deep."""
    found = []
    for path in paths:
        if path.count("/") > _MOST_LEVELS:
            found.append("/".join(path.split("/")[: _MOST_LEVELS + 1]))
            continue
        with suppress(OSError):
            if os.lstat(f"{root}/{path}").st_size > _LARGEST_FILE_MB * MEGABYTE:
                found.append(path)
    return list(dict.fromkeys(found))
