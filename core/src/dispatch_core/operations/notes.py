"""The project's notes: what every worker is told before its task."""

from pathlib import Path

from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import MEGABYTE, read_text, write_atomically
from dispatch_core.support.text import printable
from dispatch_core.system.locks import folder_locked
from dispatch_core.workspaces.repository import Repository

NOTES = ".dispatch/MEMORY.md"
_LIMIT_MB = 1


def read_notes(root: Path) -> str:
    """Return the notes of the project at `root`, or nothing if it has none."""
    if not (root / NOTES).exists():
        return ""
    return read_text(_notes_file(root), str(root / NOTES), _LIMIT_MB).strip()


def remember(text: str, cwd: str | Path | None = None) -> Path:
    """Add a line to the notes of the project that holds `cwd`, unless it is there. Returns the file."""
    line = " ".join(printable(text).split())
    if not line:
        raise DispatchError("The note is blank. Say what later workers should know.")
    folder = Path(cwd or ".").expanduser().resolve()
    repository = Repository.find(folder)
    root = repository.root if repository else folder
    path = _notes_file(root)
    path.parent.mkdir(exist_ok=True)
    with folder_locked(path.parent):
        if f"- {line}" in read_notes(root).splitlines():
            return path
        before = path.read_bytes() if path.exists() else b""
        newline = b"\r\n" if b"\r\n" in before else b"\n"
        if before and not before.endswith(b"\n"):
            before += newline
        content = before + f"- {line}".encode(errors="replace") + newline
        if len(content) > _LIMIT_MB * MEGABYTE:
            raise DispatchError(f"{path} would be over the limit of {_LIMIT_MB} MB. Shorten it, or the note.")
        write_atomically(path, content, mode=0o644)
    return path


def _notes_file(root: Path) -> Path:
    """Return the file behind any link. A cloned repository could link its notes to a secret."""
    path = (root / NOTES).resolve()
    if not path.is_relative_to(root):
        raise DispatchError(f"{root / NOTES} leads outside {root}, so it is not used. Replace the link with a file.")
    if path.suffix.lower() != ".md" or (path.exists() and not path.is_file()):
        raise DispatchError(f"{root / NOTES} is not a Markdown file, so it is not used. Replace it with one.")
    return path
