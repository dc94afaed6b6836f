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
    if not environments_folder().is_dir():
        return {}
    projects = (os.path.dirname(path) for path in files.paths if os.path.basename(path) == "pyproject.toml")
    found = {os.path.join(project, ".venv"): _newest_of(checkout / project) for project in projects}
    return {place: environment for place, environment in found.items() if environment}


def nearest(directory: Path, root: Path) -> Path | None:
    """Return the environment of the project in `directory`, or above it as far as `root`."""
    if not environments_folder().is_dir():
        return None
    folders = [folder for folder in (directory, *directory.parents) if folder.is_relative_to(root)]
    return next(filter(None, map(_newest_of, folders)), None)


def _newest_of(project: Path) -> Path | None:
    from base64 import urlsafe_b64encode
    from hashlib import sha256

    mark = urlsafe_b64encode(sha256(os.fsencode(project)).digest()).decode()[:8]
    made = list(environments_folder().glob(f"*-{mark}-py*/pyvenv.cfg"))
    return max(made, key=os.path.getmtime).parent if made else None
