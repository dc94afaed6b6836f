"""Comparing the files in a virtualenv with the records that installers keep of them."""

import csv
import hashlib
import os
from base64 import urlsafe_b64encode
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from dispatch_core.toolchain.files import Patterns
from dispatch_core.toolchains.python.workspace import virtualenv

_CODE = (".py", ".pth", ".so")
# Making or mending an environment writes these, and no record lists them.
_UNRECORDED = Patterns(("bin/*activate*", "bin/Activate*", "bin/python*", "bin/pypy*", "bin/pydoc*", "_virtualenv.*",
    "easy-install.pth", "__pycache__"))  # fmt: skip


def not_as_installed(written: list[Path]) -> list[Path]:
    """Return the files that differ from their record, and the code that has none."""
    environment_of, recorded_in = cache(_environment), cache(lambda environment: dict(_records(environment)))
    edited = []
    for path in written:
        if not (environment := environment_of(path.parent)):
            continue
        recorded = recorded_in(environment)
        if str(path) in recorded:
            if not _has_hash(path, recorded[str(path)]):
                edited.append(path)
        elif _is_code(path, environment):
            edited.append(path)
    return edited


def _environment(folder: Path) -> Path | None:
    return next(filter(virtualenv.is_one, (folder, *folder.parents)), None)


def _records(environment: Path) -> Iterator[tuple[str, str]]:
    """Yield the path and the hash of each installed file."""
    for record in environment.glob("lib/*/site-packages/*.dist-info/RECORD"):
        text = record.read_text(errors="replace") if record.is_file() else ""
        for row in csv.reader(line[:4096] for line in text.splitlines()):
            if len(row) > 1:
                yield os.path.normpath(record.parent.parent / row[0]), row[1]


def _has_hash(path: Path, recorded: str) -> bool:
    algorithm, _, digest = recorded.partition("=")
    if algorithm not in ("sha256", "sha384", "sha512") or not path.is_file():
        return True  # a record may leave the hash out
    actual = hashlib.new(algorithm, path.read_bytes())
    return digest.rstrip("=") in (urlsafe_b64encode(actual.digest()).decode().rstrip("="), actual.hexdigest())


def _is_code(path: Path, environment: Path) -> bool:
    is_module = path.suffix in _CODE and "site-packages" in path.parts
    is_script = path.parent == environment / "bin" and not path.is_symlink()
    return (is_module or is_script) and not _UNRECORDED.match(str(path.relative_to(environment)))
