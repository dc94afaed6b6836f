"""The folder of a composite job. Whoever holds its lock runs the job, and is the folder's only writer."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dispatch_core.support.errors import DispatchError
from dispatch_core.system import locks

_PATIENCE = 0.5  # seconds, for a reader that is testing the lock


class JobFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = path / "lock"
        self.log = path / "log"
        self.stop_request = path / "stop"  # the one file that others write

    def is_running(self) -> bool:
        return self.lock.exists() and locks.is_locked(self.lock)

    @contextmanager
    def held(self, refusal: str) -> Iterator[int]:
        """Take the lock, or raise `refusal` if the job runs. It stays held while any copy of the descriptor is open."""
        self.path.mkdir(mode=0o700, exist_ok=True)
        deadline = time.monotonic() + _PATIENCE
        while (lock := locks.try_lock(self.lock)) is None:
            if time.monotonic() > deadline:
                raise DispatchError(refusal)
            time.sleep(0.01)
        try:
            self.stop_request.unlink(missing_ok=True)
            yield lock
        finally:
            os.close(lock)
