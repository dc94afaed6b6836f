"""Filling a writable cache with links to what the user has already downloaded."""

import os
import re
import shutil
from contextlib import suppress
from fnmatch import translate
from functools import cache
from pathlib import Path

from dispatch_core.support.globs import expand_braces
from dispatch_core.toolchain.tools import Seed


def plant(seed: Seed, root: Path) -> None:
    """Add what is missing at the seed's target, which lies below `root`. Workers write there, so follow no link."""
    if (
        not os.path.exists(seed.source)
        or os.path.isfile(seed.target)
        or (seed.is_final and os.path.exists(seed.target))
    ):
        return
    with suppress(OSError):  # the tool then downloads it
        folder = root
        for part in seed.target.relative_to(root).parts[:-1]:
            folder /= part
            if not _make_folder(str(folder)):
                return
        source = os.path.realpath(seed.source)
        if seed.is_final:
            draft = f"{seed.target}.{os.urandom(4).hex()}"
            _mirror(str(seed.source), source, draft, seed)
            os.rename(draft, seed.target)
        elif os.path.isdir(source):
            _mirror(str(seed.source), source, str(seed.target), seed)
        else:
            seed.target.unlink(missing_ok=True)
            seed.target.symlink_to(source)


def _mirror(spelt: str, source: str, target: str, seed: Seed) -> None:
    """`spelt` is the source as the seed's patterns have it."""
    if not _make_folder(target):
        return
    present, skipped = set(os.listdir(target)), _matcher(seed.skipped)
    for entry in os.scandir(source):
        name, mirrored = entry.name, f"{target}/{entry.name}"
        if skipped.match(name) or skipped.match(f"{spelt}/{name}"):
            continue
        with suppress(OSError):  # another run was quicker, or the user's tool is at work
            if entry.is_dir(follow_symlinks=False) and not seed.links_folders:
                _mirror(f"{spelt}/{name}", entry.path, mirrored, seed)
            elif name in present:
                continue
            elif _matcher(seed.copied).match(name):
                with open(entry.path, "rb") as original, open(mirrored, "xb") as copy:
                    shutil.copyfileobj(original, copy)
            else:
                os.symlink(entry.path, mirrored)
    for name in present:
        if not os.path.exists(f"{target}/{name}"):  # a link to a download that the user has since deleted
            os.unlink(f"{target}/{name}")


def _make_folder(path: str) -> bool:
    with suppress(FileExistsError):
        os.mkdir(path)
    return os.path.isdir(path) and not os.path.islink(path)


@cache
def _matcher(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, expand_braces(patterns))) or "(?!)")
