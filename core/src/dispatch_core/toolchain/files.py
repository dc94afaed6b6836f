"""A project's files as a toolchain reads them, and the patterns by which it names them."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Protocol

from dispatch_core.support.globs import expand_braces


class Files(Protocol):
    """The files of one commit. Paths are relative to the project's root."""

    @property
    def paths(self) -> frozenset[str]:
        """Every file's path."""

    def read(self, path: str) -> str:
        """Return a file's text, with plain line ends and no byte-order mark. A missing file reads as empty."""

    def mention(self, text: str) -> bool:
        """Say whether any text file holds `text`, in any letter case."""


class Patterns:
    """Globs that match at any depth.

    `*` stays within a name, `**/` crosses folders, `{a,b}` is either, and a folder covers all below.
    """

    def __init__(self, globs: Iterable[str]) -> None:
        self.globs = expand_braces(globs)

    def match(self, path: str) -> bool:
        return bool(self.globs and self._expression.search(f"/{path}/"))

    @cached_property
    def _expression(self) -> re.Pattern[str]:
        globs = (re.escape(glob).replace(r"\*\*/", "(?:.+/)?").replace(r"\*", "[^/]*") for glob in self.globs)
        return re.compile(f"/(?:{'|'.join(globs)})/")
