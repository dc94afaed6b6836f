"""File locks. The kernel releases one when its holder dies, which makes it a proof of life."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_folder_holders: set[tuple[int, int, str]] = set()


def _open(path: Path) -> int:
    return os.open(path, os.O_RDONLY | os.O_CREAT, 0o600)


def try_lock(path: Path, kind: int = fcntl.LOCK_EX) -> int | None:
    """A descriptor that holds the lock until every copy of it is closed, or None if it is taken."""
    if take(descriptor := _open(path), kind):
        return descriptor
    os.close(descriptor)
    return None


def take(descriptor: int, kind: int = fcntl.LOCK_EX) -> bool:
    """Whether this descriptor holds its lock now, having had it already or found it free."""
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def release(descriptor: int) -> None:
    """Unlock, even while another process has a copy of the descriptor."""
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    os.close(descriptor)


def is_locked(path: Path) -> bool:
    descriptor = try_lock(path, fcntl.LOCK_SH)
    if descriptor is not None:
        release(descriptor)
    return descriptor is None


@contextmanager
def locked(path: Path, kind: int = fcntl.LOCK_EX) -> Iterator[None]:
    descriptor = _open(path)
    try:
        fcntl.flock(descriptor, kind)
        yield
    finally:
        release(descriptor)


@contextmanager
def folder_locked(folder: Path) -> Iterator[None]:
    """Lock a folder that is not ours to put a lock file in. A thread may nest this, and a missing folder is free."""
    holder = (os.getpid(), threading.get_ident(), os.path.realpath(folder))
    if holder in _folder_holders or not os.access(f"{folder}/.", os.R_OK):
        yield
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        _folder_holders.add(holder)
        yield
    finally:
        _folder_holders.discard(holder)
        release(descriptor)


def wait_for_release(path: Path) -> None:
    with locked(path, fcntl.LOCK_SH):
        return
