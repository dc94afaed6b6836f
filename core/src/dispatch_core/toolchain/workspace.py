"""What a toolchain is told of a workspace, and how it says what the workspace needs."""

import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from dispatch_core.toolchain.files import Patterns

_LARGEST_SCRIPT = 1024 * 1024


class Relocation(Protocol):
    """The user's checkout, and the workspace that takes its place."""

    @property
    def checkout(self) -> Path: ...

    @property
    def workspace(self) -> Path: ...

    def text(self, text: str) -> str:
        """Return the text with each path into the checkout leading into the workspace."""


class Generated(Struct):
    """An ignored file or folder that an install or a generator made, and that the project cannot run without."""

    path: str  # relative to the root
    made_from: tuple[str, ...] = ()  # globs; verify does not see the user's copy if the change touches one of these


class Access(Struct, kw_only=True):
    """What a toolchain's programs must reach outside the workspace."""

    readable: list[Path] = []


def generated(ignored: Iterable[str], globs: Iterable[str], made_from: tuple[str, ...] = ()) -> list[Generated]:
    """Return those of the ignored paths that match one of the globs."""
    patterns = Patterns(globs)
    return [Generated(path, made_from) for path in ignored if patterns.match(path)]


def copy_script(source: Path, target: Path, rewrite: Callable[[str], str]) -> None:
    """Copy a text file with its content rewritten. Anything else becomes a link to the original."""
    is_small_file = source.is_file() and source.stat().st_size < _LARGEST_SCRIPT
    if is_small_file and b"\0" not in (content := source.read_bytes()):
        target.write_bytes(os.fsencode(rewrite(os.fsdecode(content))))
        shutil.copymode(source, target)
    else:
        target.symlink_to(source)
