"""Renames that never overwrite, which `os` does not offer."""

import ctypes
import errno
import os
import sys
from pathlib import Path

_AT_FDCWD = -100
_EXCHANGE = 2  # RENAME_EXCHANGE on Linux, and RENAME_SWAP on macOS
_NO_REPLACE = 4 if sys.platform == "darwin" else 1  # RENAME_EXCL, and RENAME_NOREPLACE
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)


def _rename(source: Path, target: Path, flag: int) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    if hasattr(libc, "renameat2"):
        failed = libc.renameat2(_AT_FDCWD, bytes(source), _AT_FDCWD, bytes(target), flag)
    elif hasattr(libc, "renamex_np"):
        failed = libc.renamex_np(bytes(source), bytes(target), flag)
    else:
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS), str(target))
    if failed:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number), str(target))


def exchange(first: Path, second: Path) -> None:
    """Make two paths trade places in one step."""
    _rename(first, second, _EXCHANGE)


def can_exchange(folder: Path) -> bool:
    """Try `exchange` in a private folder. NFS and some other file systems lack it."""
    first, second = folder / "probe-1", folder / "probe-2"
    first.touch()
    second.touch()
    try:
        exchange(first, second)
    except OSError as error:
        if error.errno in _UNSUPPORTED:
            return False
        raise
    return True


def rename_new(source: Path, target: Path) -> None:
    """Rename, or raise `FileExistsError`. Where that takes two steps, a crash between them leaves both names."""
    try:
        _rename(source, target, _NO_REPLACE)
        return
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError as error:
        if error.errno not in (errno.EPERM, *_UNSUPPORTED):
            raise
        # A folder, or a file system without hard links.
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target)) from None
        os.rename(source, target)
    else:
        os.unlink(source)
