"""A place where a change is unfinished, or games the checks."""

from typing import Literal

from msgspec import Struct

Kind = Literal[
    "stub", "hard_coded", "always_equal", "runner_tampering", "suppression", "swallowed_error", "undeclared_package"
]


class Finding(Struct):
    kind: Kind
    path: str
    line: int
    message: str
    # The file without its findings of this kind. They stand only if a check that the change mended fails with it.
    undo: bytes | None = None
    is_often_asked_for: bool = False  # so it counts only if it mends a check that failed on the base
