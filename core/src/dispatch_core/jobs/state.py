"""What is stored of a composite job: how it was started, and how it ended."""

from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field

from dispatch_core.sessions.record import now
from dispatch_core.support.errors import DispatchError

T = TypeVar("T")

FORMAT = 1


class JobState(Struct, kw_only=True):
    schema: int = FORMAT
    id: str
    kind: str  # a word for lists, such as the command that started it
    title: str
    repository: str
    cwd: str | None = None  # where its process runs
    request: dict[str, Any] | None = None  # all that `run` needs, as plain data
    privileges: list[str] = []  # the flags that let it do more than a host may ask for, such as --apply
    pid: int | None = None
    created_at: datetime = field(default_factory=now)
    started_at: datetime | None = None  # of the latest run or resume
    finished_at: datetime | None = None
    verdict: dict[str, Any] | None = None  # a record, as plain data


class _Version(Struct):
    format: int = 0
    schema: int = 0  # its name in what `--json` prints too


def read_stored(path: Path, shape: type[T], newest: int) -> T:
    """Read a JSON file that names its format. A newer one may have any shape, so it is not called damaged."""
    data = path.read_bytes()
    try:
        version = msgspec.json.decode(data, type=_Version)
        if (version.format or version.schema) > newest:
            raise DispatchError(f"{path} was written by a newer dispatch. Upgrade to use it.")
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise DispatchError(f"{path} is damaged ({error}). Mend it, or delete it to forget what it held.") from None
