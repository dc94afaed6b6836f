"""The part of a session's patch that concerns some paths. It reads the patch alone, which outlives the commits."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

from dispatch_core.sessions.record import FileChange, Record
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.globs import expand_braces, matches_any


def files_under(record: Record, paths: Sequence[str]) -> list[FileChange]:
    """Return the changed files that these files, folders or globs name, under their old name or their new one."""
    patterns = [_from_root(path, Path(record.repository)) for path in {*paths, *expand_braces(paths)}]

    def is_named(name: str | None) -> bool:
        places = [name, *map(str, PurePath(name).parents)] if name else []
        return any(place in patterns or matches_any(place, patterns) for place in places)

    return [file for file in record.files if not paths or is_named(file.path) or is_named(file.old_path)]


def patch_lines(record: Record, patch: Path, files: list[FileChange]) -> Iterator[bytes]:
    """Yield the lines of the patch that belong to `files`. The patch has its files in the record's order."""
    wanted = {file.path for file in files}
    remaining = iter(record.files)
    header, is_wanted = b"", False
    with patch.open("rb") as lines:
        for line in lines:
            if line.startswith(b"diff --git ") and line != header:  # a file that becomes a link has its header twice
                header, file = line, next(remaining, None)
                is_wanted = file is not None and file.path in wanted
            if is_wanted:
                yield line


def _from_root(path: str, root: Path) -> str:
    """Make a path relative to the root. It starts from the current folder, or from the root if that is elsewhere."""
    here = Path.cwd().resolve()
    full = Path(os.path.normpath((here if here.is_relative_to(root) else root) / path))
    if not full.is_relative_to(root):
        full = full.parent.resolve() / full.name
    if not full.is_relative_to(root):
        raise DispatchError(f"{path} is outside {root}, where the job ran. Give a path inside it.")
    return str(full.relative_to(root))
