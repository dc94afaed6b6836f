"""Checks that dispatch can keep a run's files. Each returns what it found, or raises the fault with its remedy."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from dispatch_core.sessions import history
from dispatch_core.support import places
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import MEGABYTE

_LEAST_FREE_MB = 50
_ELSEWHERE = "or set XDG_STATE_HOME or DISPATCH_HOME to another place"


def check_state() -> str:
    """Check that the state folder, or the one that it will be made in, takes new files and links, and has room."""
    state = places.state()
    nearest = next(folder for folder in (state, *state.parents) if os.path.exists(folder))
    own_folders = [state / name for name in places.STATE_FOLDERS if os.path.lexists(state / name)]
    for folder in (nearest, *own_folders):
        _try_writing(folder)
    _try_linking(nearest)
    free_mb = shutil.disk_usage(nearest).free // MEGABYTE
    if free_mb < _LEAST_FREE_MB:
        raise DispatchError(
            f"Only {free_mb} MB is free for {state}. Free some space (`dispatch clean` can help), {_ELSEWHERE}."
        )
    return str(state)


def _try_writing(folder: Path) -> None:
    try:
        with TemporaryFile(dir=folder):
            pass
    except OSError as error:
        raise DispatchError(
            f"Cannot write in {folder}: {error.strerror}. Make it a folder that you can write to, {_ELSEWHERE}."
        ) from None


def _try_linking(folder: Path) -> None:
    with TemporaryDirectory(dir=folder) as scratch:
        try:
            Path(scratch, "link").symlink_to("nowhere")
        except OSError:
            raise DispatchError(
                f"The disk of {folder} has no symbolic links. Set XDG_STATE_HOME or DISPATCH_HOME to a place that has."
            ) from None


def check_history() -> str:
    """Check that the history is whole and can be written."""
    file = places.history_file()
    if not os.path.exists(file):
        return "empty so far"
    if not os.access(file, os.R_OK | os.W_OK):
        raise DispatchError(f"Cannot write to {file}. Give yourself permission to read and write it.")
    with history.database() as connection:
        finding = connection.execute("PRAGMA quick_check(1)").fetchone()[0]
        connection.execute("SELECT 1 FROM turns LIMIT 1")
    if finding != "ok":
        raise DispatchError(f"The history in {file.parent} is damaged. Move that folder away, and a new one is begun.")
    return str(file)
