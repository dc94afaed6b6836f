"""The temporary folder of a session's commands.

It lies in /tmp and not in the state folder, because programs put Unix sockets there, and a socket's path must fit in
about 104 bytes.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path

from dispatch_core.support import places
from dispatch_core.support.files import remove

_SHARED = Path("/tmp")


def temporary_folder(session_id: str, name: str) -> Path:
    """Where one of a session's temporary folders goes. Commands that run side by side need different names."""
    return temporary_root() / session_id / name


def remove_temporary_folders(session_id: str) -> None:
    with suppress(OSError):  # no reason to withhold a verdict
        remove(temporary_root() / session_id)


def temporary_root() -> Path:
    """The folder that holds every session's own. It is the user's alone, and the sandbox hides it."""
    short = _SHARED.resolve() / f"dispatch-{os.getuid()}"
    if _make_private(short):
        return short
    return places.state_folder("work") / ".tmp"  # dispatch is itself in a sandbox, or another user took the name


def _make_private(folder: Path) -> bool:
    """Create the folder if it is missing, and say whether it is ours, closed to others and writable."""
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
            return False
        probe = folder / f".{os.urandom(4).hex()}"  # `os.access` cannot see what Landlock forbids
        probe.mkdir()
        probe.rmdir()
    except OSError:
        return False
    return True


def temporary_variables(folder: Path) -> dict[str, str]:
    """zsh keeps here-documents at TMPPREFIX, whatever TMPDIR says."""
    return {"TMPDIR": str(folder), "TMPPREFIX": f"{folder}/zsh"}
