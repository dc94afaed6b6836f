"""File operations that are safe against crashes, and against links that a worker left behind."""

import io
import os
import shutil
import stat
from pathlib import Path
from typing import BinaryIO

from dispatch_core.support.errors import DispatchError

MEGABYTE = 1024 * 1024


def write_atomically(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Readers see the old content or the new. A link at `path` is replaced, not followed."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


def open_private(path: Path, flags: int) -> BinaryIO:
    return open(os.open(path, os.O_WRONLY | os.O_CREAT | flags, 0o600), "wb", buffering=0)


def read_text(source: Path | BinaryIO, what: str, limit_mb: int) -> str:
    """A user's file as text, with or without a byte-order mark and CRLF."""
    try:
        with source.open("rb") if isinstance(source, Path) else source as file:
            data = file.read(limit_mb * MEGABYTE + 1)
        if len(data) > limit_mb * MEGABYTE:
            raise DispatchError(f"{what} is over the limit of {limit_mb} MB. Make it smaller.")
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except OSError as error:
        raise DispatchError(f"Cannot read {what}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise DispatchError(f"{what} is not UTF-8 text. Save it as UTF-8.") from None


def read_tail(path: Path, size: int) -> str:
    try:
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - size))
            return file.read().decode(errors="replace")
    except FileNotFoundError:
        return ""


def is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def is_inside(root: Path, relative: str) -> bool:
    """Whether `root/relative` exists and is reached through no link."""
    path = root / relative
    return os.path.lexists(path) and path.parent.resolve() == path.parent


def make_room(root: Path, relative: str) -> Path:
    """Clear `root/relative` and make its parents real folders, so that writing there stays in `root`."""
    *parents, name = Path(relative).parts
    folder = root
    for part in parents:
        folder /= part
        if folder.is_symlink() or not folder.is_dir():
            folder.unlink(missing_ok=True)
            folder.mkdir()
    remove(folder / name)
    return folder / name


def restore_access(root: Path) -> None:
    """Give the owner back the permissions that a worker took away below `root`."""
    folders = [root]
    for folder in folders:  # which grows
        folder.chmod(folder.stat().st_mode | stat.S_IRWXU)
        for entry in os.scandir(folder):
            if entry.is_dir(follow_symlinks=False):
                folders.append(Path(entry))
            elif entry.is_file(follow_symlinks=False) and not os.access(entry, os.R_OK):
                os.chmod(entry, entry.stat().st_mode | stat.S_IRUSR)


def remove(path: Path) -> None:
    """Delete whatever is at `path`, never through a link."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except (PermissionError, RecursionError):
        import subprocess

        # Unlike Python's own functions, these go to any depth.
        subprocess.run(["/bin/chmod", "-R", "u+rwx", path.absolute()], capture_output=True)
        if complaint := subprocess.run(["/bin/rm", "-rf", path.absolute()], capture_output=True, text=True).stderr:
            raise PermissionError(complaint.splitlines()[0][-400:]) from None
