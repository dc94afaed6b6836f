"""Each file that flows keep names its format, so that an older dispatch never misreads one."""

from pathlib import Path

from dispatch_core import api


def refuse_newer(path: Path, version: int, newest: int) -> None:
    if version > newest:
        raise api.DispatchError(f"{path} was written by a newer dispatch. Upgrade to use it.")
