"""A virtualenv for the workspace that is made at once, and can be written without risk to the user's."""

import os
import shutil
from pathlib import Path

from dispatch_core.toolchain.workspace import Relocation, copy_script


def is_one(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg")


def nearest(directory: Path, root: Path) -> Path | None:
    """Return the virtualenv with a usual name that lies in `directory`, or above it as far as `root`."""
    folders = [folder for folder in (directory, *directory.parents) if folder.is_relative_to(root)]
    return next(filter(is_one, (folder / name for folder in folders for name in (".venv", "venv"))), None)


def borrow(source: Path, target: Path, relocation: Relocation) -> None:
    """Make an empty environment that reads the user's packages. New ones are installed into it."""

    def rewrite(script: str) -> str:
        return relocation.text(script.replace(str(source), str(target)))

    (target / "bin").mkdir(parents=True)
    (target / ".gitignore").write_text("*\n")
    shutil.copyfile(source / "pyvenv.cfg", target / "pyvenv.cfg")
    for script in source.glob("bin/*"):
        if script.is_symlink():
            (target / "bin" / script.name).symlink_to(script.readlink())
        elif script.name.startswith("python") and script.is_file():
            shutil.copy2(script, target / "bin")  # through a link it would find the user's environment
        else:
            copy_script(script, target / "bin" / script.name, rewrite)
    if (source / "lib64").is_symlink():
        (target / "lib64").symlink_to("lib")
    for packages in source.glob("lib/*/site-packages"):
        own = target / packages.relative_to(source)
        own.mkdir(parents=True)
        # Sorts first, because other .pth files import from the borrowed folder.
        (own / "0_borrowed.pth").write_bytes(os.fsencode(packages) + b"\n")
        for pattern in ("*.pth", "*editable*.py", "_virtualenv.py"):
            for file in packages.glob(pattern):
                copy_script(file, own / file.name, rewrite)
