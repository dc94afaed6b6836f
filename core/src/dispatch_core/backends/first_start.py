"""What a CLI sets up when it first starts, made once so that each session can begin with a copy.

Only a run with no task, credential or repository makes these files, and no worker can write them.
"""

import os
import time
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path
from zlib import crc32

from dispatch_core.support import places
from dispatch_core.support.files import is_plain_file, remove
from dispatch_core.support.globs import expand_braces
from dispatch_core.system.locks import folder_locked

_KEPT_SECONDS = 2 * 24 * 3600


def first_start_files(
    backend: str, argv: Sequence[str], keep: Sequence[str], start: Callable[[Path], bool]
) -> dict[str, Path]:
    """Return the files that match `keep`, by their paths below the folder in which `start` made them."""
    parent = places.state_folder(f"first-starts/{backend}")
    folder = parent / _name_for(argv)
    if not folder.is_dir():
        with folder_locked(parent):
            if not folder.is_dir():
                _remove_old(parent)
                _make(folder, start)
    files = (path for pattern in expand_braces(keep) for path in folder.glob(pattern) if is_plain_file(path))
    return {str(path.relative_to(folder)): path for path in files}


def _name_for(argv: Sequence[str]) -> str:
    """A new name for each version of the program, and for each day, since a version manager's shim hides an upgrade."""
    program = os.stat(argv[0])
    identity = repr((list(argv), program.st_ino, program.st_ctime_ns))
    return f"{date.today()}-{crc32(identity.encode()):08x}"


def _make(folder: Path, start: Callable[[Path], bool]) -> None:
    """A start that fails leaves an empty folder, so that sessions set themselves up and do not wait for it again."""
    draft = folder.with_name("draft")
    remove(draft)
    draft.mkdir()
    if not start(draft):
        remove(draft)
        draft.mkdir()
    draft.rename(folder)


def _remove_old(parent: Path) -> None:
    for folder in parent.iterdir():
        if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
            remove(folder)
