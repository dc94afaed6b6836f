"""Noting each time that one of the user's files is saved, while a worker works in place.

A file keeps only the time of its last change, which would hide an edit of the user's that the worker's own followed.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from dispatch_core.support.files import write_atomically
from dispatch_core.system.background import Background
from dispatch_core.workspaces.git import Git

Saves = dict[str, list[float]]

_LOOK_EVERY = 0.2  # seconds
_REST_PER_LOOK = 10  # times as long as the look took, so that a large project costs no larger share of a core


@contextmanager
def noting_saves(git: Git, log: Path, since: float) -> Iterator[None]:
    """Keep in `log` the times after `since` at which each file that git does not ignore was seen to change."""
    log.unlink(missing_ok=True)
    watcher = Background(lambda should_stop: _watch(git, log, since, should_stop))
    try:
        yield
    finally:
        watcher.close()


def noted_saves(log: Path) -> Saves:
    if not log.exists():
        return {}
    return {os.fsdecode(path): times for path, times in msgspec.msgpack.decode(log.read_bytes()).items()}


def _watch(git: Git, log: Path, since: float, should_stop: Callable[[], bool]) -> None:
    saves: dict[bytes, list[float]] = {}
    next_look = time.monotonic() + _LOOK_EVERY  # not at once, which would slow the worker's start
    while not should_stop():
        if time.monotonic() < next_look:
            time.sleep(0.005)
            continue
        began, has_news = time.monotonic(), False
        for path, changed_at in _change_times(git):
            if changed_at > saves.get(path, [since])[-1]:
                saves.setdefault(path, []).append(changed_at)
                has_news = True
        if has_news:
            write_atomically(log, msgspec.msgpack.encode(saves))
        next_look = began + max(_LOOK_EVERY, (time.monotonic() - began) * _REST_PER_LOOK)


def _change_times(git: Git) -> Iterator[tuple[bytes, float]]:
    root = os.fsencode(git.folder)
    listed = git.start("ls-files", "-z", "--cached", "--others", "--exclude-standard").finish()[1]
    for path in listed.split(b"\0")[:-1]:
        with suppress(OSError):
            yield path, os.lstat(root + b"/" + path).st_ctime
