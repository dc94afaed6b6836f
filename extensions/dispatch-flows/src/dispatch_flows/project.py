"""The files that a project keeps for flows, always read from the user's checkout."""

from pathlib import Path

from dispatch_core import api

_LIMIT_MB = 1


def project_root(folder: str | Path | None = None) -> Path:
    """Find the top of the checkout. Outside git, that is the folder itself."""
    start = Path(folder or ".").expanduser().resolve()
    return next((parent for parent in (start, *start.parents) if (parent / ".git").exists()), start)


def kept_inside(path: Path, root: Path | None) -> Path:
    """Refuse a path that leads out of the project. A cloned repository could link it to a secret."""
    if root and not path.resolve().is_relative_to(root):
        raise api.DispatchError(f"{path} leads outside {root}, so it is not used. Replace the link with a file.")
    return path


def read_inside(path: Path, root: Path | None) -> str:
    return api.read_text(kept_inside(path, root), str(path), _LIMIT_MB)
