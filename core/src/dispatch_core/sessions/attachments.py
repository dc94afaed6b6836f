"""Files that the user gives with a message. The session keeps copies, which its worker can read."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import MEGABYTE

_IMAGE_KINDS = {"png": rb"\x89PNG\r\n", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8[79]a", "webp": rb"(?s)RIFF....WEBP"}
_LIMITS_MB = {"--image": 20, "--attach": 200}


class Attachment(Struct):
    original: str
    name: str  # of the copy; it has nothing that a CLI could take for the end of a path
    is_image: bool
    turn: int  # whose message it came with


def folder_in(session_folder: Path) -> Path:
    return session_folder / "attachments"


def checked(images: Sequence[str | Path], files: Sequence[str | Path], turn: int) -> list[Attachment]:
    """Refuse what cannot be given to a worker, and name the copies."""
    attachments: list[Attachment] = []
    for option, paths in (("--image", images), ("--attach", files)):
        if isinstance(paths, str | Path):
            raise DispatchError(f"`{option[2:]}` takes a list of paths. Write [{str(paths)!r}].")
        for given in paths:
            path = Path(os.path.abspath(os.path.expanduser(given)))
            start = _start_of(path, option)
            name = f"{path.stem}.{_image_kind(path, start)}" if option == "--image" else path.name
            name = f"{turn}-{len(attachments) + 1}-{re.sub(r'[^A-Za-z0-9._-]', '_', name)[-100:]}"
            attachments.append(Attachment(str(path), name, option == "--image", turn))
    return attachments


def keep(attachments: list[Attachment], session_folder: Path) -> None:
    for attachment in attachments:
        folder_in(session_folder).mkdir(exist_ok=True)
        shutil.copyfile(attachment.original, folder_in(session_folder) / attachment.name)


def _start_of(path: Path, option: str) -> bytes:
    if not os.path.isfile(path):
        raise DispatchError(f"{path} is not a file. Check the path after {option}; for a folder, use --allow-read.")
    if re.search("[\n\ud800-\udfff]", str(path)):
        raise DispatchError(f"The path {str(path)!r} is not one line of valid text. Rename it.")
    if path.stat().st_size > _LIMITS_MB[option] * MEGABYTE:
        raise DispatchError(f"{path} is over the limit of {_LIMITS_MB[option]} MB for {option}. Use --allow-read.")
    try:
        with path.open("rb") as file:
            return file.read(12)
    except OSError as error:
        raise DispatchError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from None


def _image_kind(path: Path, start: bytes) -> str:
    for kind, signature in _IMAGE_KINDS.items():
        if re.match(signature, start):
            return kind
    raise DispatchError(f"{path} is not a PNG, JPEG, GIF or WebP image. Convert it, or give it with --attach.")
