"""The environments that Poetry keeps outside a project. It knows them by the project's path, so not in a workspace."""

import os
import sys
from pathlib import Path

from dispatch_core.toolchain.files import Files


def environments_folder() -> Path:
    caches = "~/Library/Caches" if sys.platform == "darwin" else os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    cache = os.environ.get("POETRY_CACHE_DIR") or f"{caches}/pypoetry"
    return Path(os.environ.get("POETRY_VIRTUALENVS_PATH") or f"{cache}/virtualenvs").expanduser()


def environments(checkout: Path, files: Files) -> dict[str, Path]:
    """Return the newest environment of each project in the checkout, by where Poetry would find it in the project."""
    if not (home := environments_folder()).is_dir():
        return {}
    from base64 import urlsafe_b64encode
    from hashlib import sha256

    found = {}
    for project in (os.path.dirname(path) for path in files.paths if os.path.basename(path) == "pyproject.toml"):
        mark = urlsafe_b64encode(sha256(os.fsencode(checkout / project)).digest()).decode()[:8]
        if made := list(home.glob(f"*-{mark}-py*/pyvenv.cfg")):
            found[os.path.join(project, ".venv")] = max(made, key=os.path.getmtime).parent
    return found
