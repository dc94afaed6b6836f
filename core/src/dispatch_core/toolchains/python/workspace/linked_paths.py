"""What a virtualenv loads from outside itself: its interpreter, and the projects that are installed as editable."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def of_virtualenv(folder: Path) -> Iterator[Path]:
    yield folder / "bin/python"
    if home := re.search(r"(?m)^home\s*=\s*(/.*?)\s*$", _text(folder / "pyvenv.cfg")):
        yield Path(home[1], "python3")  # where `bin/python` is a copy
    for packages in folder.glob("lib/*/site-packages"):
        for name in os.listdir(packages):
            if name.endswith((".pth", ".egg-link")):
                yield from (Path(line) for line in _text(packages / name).splitlines() if line.startswith("/"))
            elif "editable" in name and name.endswith(".py"):  # an import hook, with a table of paths
                for path in re.findall(r"""['"](/[^'"\n]+)['"]""", _text(packages / name)):
                    yield from (Path(path), Path(f"{path}.py"))


def _text(file: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(file.read_bytes())
    return ""
