"""In place, a file such as `.env` is in no commit. A copy is kept of each that the worker changes."""

import filecmp
import shutil
from contextlib import suppress
from pathlib import Path

from dispatch_core.support.files import MEGABYTE, is_plain_file, make_room, remove
from dispatch_core.support.text import name_some
from dispatch_core.workspaces.changes import shown

_MOST_COPIES = 200  # nearest the top first, as the rest are likely to be build output


def copy_ignored(root: Path, ignored: list[str], copies: Path) -> list[str]:
    """Before the turn, copy the small ignored files. Returns those copied."""
    copied: list[str] = []
    for path in sorted(ignored, key=lambda path: path.count("/")):
        with suppress(OSError):
            if len(copied) < _MOST_COPIES and is_plain_file(root / path) and (root / path).stat().st_size <= MEGABYTE:
                copies.mkdir(exist_ok=True)
                shutil.copy2(root / path, make_room(copies, path))
                copied.append(path)
    return copied


def keep_changed(root: Path, copied: list[str], copies: Path) -> str | None:
    """After the turn, drop the copies of files that are unchanged. Returns a warning if any is left."""
    same, different, missing = filecmp.cmpfiles(copies, root, copied, shallow=False)
    changed = [shown(path) for path in different + missing]
    if not changed:
        remove(copies)
        return None
    for path in same:
        remove(copies / path)
    return f"It changed ignored files, which `rewind` leaves: {name_some(changed, 3)}. See {copies}"
