"""Telling that a file has changed without reading it."""

import os
import time
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from dispatch_core import api


class Stamp(Struct, frozen=True, order=True, gc=False):
    modified: int = 0  # nanoseconds since the epoch; 0 if there is no such file
    size: int = 0
    inode: int = 0


def stamp(path: str | Path) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return Stamp()
    return Stamp(status.st_mtime_ns, status.st_size, status.st_ino)


def jobs_stamp() -> object:
    """Return a value that differs when a job changes or dies, which its sessions may not show. It lags by a second."""
    return _survey(int(time.monotonic()))


@lru_cache(maxsize=1)
def _survey(_second: int) -> object:
    return [(job.id, job.folder.is_running(), stamp(job.folder.path)) for job in api.composite_jobs()]
