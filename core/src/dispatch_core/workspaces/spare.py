"""One spare workspace for each large repository: updating it is much faster than a fresh checkout."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from dispatch_core.support import places
from dispatch_core.support.files import remove
from dispatch_core.workspaces.git import Git
from dispatch_core.workspaces.private_git import CHECKOUT_SETTINGS
from dispatch_core.workspaces.repository import Repository

_WORTH_KEEPING = 100_000  # bytes of index, or about a thousand files


def checkout_recipe(repository: Repository) -> bytes:
    """All but the commit that decides what a checkout writes."""
    settings = [item for item in repository.config.items() if item[0].startswith(CHECKOUT_SETTINGS)]
    files = (repository.common_dir / "info/attributes", repository.git_dir / "info/sparse-checkout")
    return ascii((repository.git_dir, settings, [file.read_bytes() for file in files if file.exists()])).encode()


def _slot(repository: Repository) -> Path:
    return places.state() / "spare" / places.name_for(repository.git_dir)


def keep_as_spare(repository: Repository, tree: Path, index: Path, recipe: Path) -> None:
    """Move the workspace to the spare's place if it is worth it. `recipe` was written as its checkout ended."""
    slot = _slot(repository)
    if index.stat().st_size < _WORTH_KEEPING or slot.exists():
        return
    with suppress(OSError, RecursionError):  # then it is removed like any other
        remove(tree / ".git")
        _scrub(str(tree), recipe.stat().st_ctime_ns, stat.S_IMODE(index.parent.stat().st_mode))
        tree.rename(index.parent / "tree")
        places.state_folder("spare")
        index.parent.rename(slot)


def _scrub(folder: str, since: int, folder_mode: int) -> None:
    """Delete every file touched since the checkout. A worker can forge any time but the change time."""
    if os.lstat(folder).st_ctime_ns >= since:
        os.chmod(folder, folder_mode)
        for name in os.listxattr(folder) if hasattr(os, "listxattr") else ():
            if not name.startswith("security."):
                os.removexattr(folder, name)
    for entry in os.scandir(folder):
        if entry.name.lower() == ".git":
            remove(Path(entry))
        elif entry.is_dir(follow_symlinks=False):
            _scrub(entry.path, since, folder_mode)
        elif entry.stat(follow_symlinks=False).st_ctime_ns >= since:
            os.unlink(entry)


def take_spare(repository: Repository, git: Git, records: Path, commit: str) -> bool:
    """Move the spare to `git.folder` and its index to `records`, if checking out `commit` over it is sound."""
    try:
        _slot(repository).rename(records)  # only one of several runs can win this
    except OSError:
        return False
    same_recipe = (records / "recipe").read_bytes() == checkout_recipe(repository)
    # Git would not rewrite files whose attributes alone have changed.
    attributes = ("diff-index", "--cached", "--quiet", commit, "--", ":(glob)**/.gitattributes")
    (records / "tree").rename(git.folder)
    if same_recipe and git.start(*attributes).finish()[0] == 0:
        return True
    remove(records)
    remove(git.folder)
    return False
