"""What git does not record of the user's files: their permissions, owner and line endings."""

import os
import shutil
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from dispatch_core.workspaces import line_endings
from dispatch_core.workspaces.changes import shown
from dispatch_core.workspaces.repository import Repository

_USUAL_MODES = (0o644, 0o755)


class Form(Struct, omit_defaults=True):
    """How a file or folder was, so that a rewind can bring it back the same."""

    mode: int
    blob: str | None = None  # the content that `endings` belong to; None for a folder
    endings: line_endings.Runs | None = None


Forms = dict[str, Form]  # by the path as it is shown


def form_of(path: Path, blob: str | None, with_endings: bool = True) -> Form:
    endings = line_endings.endings_of(path) if blob and with_endings else None
    return Form(stat.S_IMODE(path.lstat().st_mode), blob, endings)


def folders_above(paths: Iterable[str]) -> list[str]:
    """List the folders that lead to these paths, each before those inside it."""
    return sorted({path[:end] for path in paths for end, letter in enumerate(path) if letter == "/"})


def forms_in_checkout(repository: Repository, commit: str) -> Forms:
    """Note the unusual files and folders of `commit`, before a worker in place can change or delete them."""
    with repository.scratch_index() as git:
        git("read-tree", commit)
        convertible = set(line_endings.convertible(git, repository.config))
        entries = [entry.split("\t", 1) for entry in git.start("ls-files", "-z", "--stage").items()]
    blobs: dict[str, str | None] = {path: facts.split()[1] for facts, path in entries if facts.startswith("100")}
    forms = {}
    for path, blob in (blobs | dict.fromkeys(folders_above(blobs))).items():
        with suppress(OSError):  # outside a sparse checkout
            form = form_of(repository.root / path, blob, with_endings=path in convertible)
            if form.endings or form.mode not in _USUAL_MODES:
                forms[shown(path)] = form
    return forms


def set_mode(staged: Path, mode: int) -> None:
    """Give a staged file these permissions, but let git decide whether it is executable."""
    is_executable = staged.stat().st_mode & stat.S_IXUSR
    if is_executable and not mode & stat.S_IXUSR:
        mode |= (mode & 0o444) >> 2  # for whoever may read it
    elif mode & stat.S_IXUSR and not is_executable:
        mode &= ~0o111
    staged.chmod(mode & 0o777)


def copy_access(model: Path, staged: Path) -> None:
    """Give a staged file the owner, permissions and extended attributes of the file that it follows."""
    theirs, ours = model.stat(), staged.stat()
    with suppress(OSError):  # only root can give a file away
        os.chown(staged, -1, theirs.st_gid)
        os.chown(staged, theirs.st_uid, -1)
    with suppress(OSError):  # nor can everyone set every attribute
        shutil.copystat(model, staged)
    os.utime(staged)  # or build tools would take it for unchanged
    with suppress(PermissionError):  # file systems such as FAT have no permissions
        staged.chmod(ours.st_mode)
        set_mode(staged, theirs.st_mode)
