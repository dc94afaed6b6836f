"""How many sessions may use each backend at once."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

_POLL = 0.1


class Slots:
    """A task holds one slot for each of its sessions that runs. A race has several."""

    def __init__(self, limits: Mapping[str, int]) -> None:
        self._limits = limits
        self._held: dict[str, Sequence[str]] = {}  # by task
        self._in_use: Counter[str] = Counter()
        self._lock = threading.RLock()

    def take(self, task: str, backend: str | None, besides: Sequence[str] = ()) -> bool:
        """Take a slot if one is free, and say if one was. Of the task's other slots, it keeps only `besides`."""
        with self._lock:
            self.hold(task, besides)
            if backend is None:
                return True
            if self._in_use[backend] >= self._limits.get(backend, math.inf):
                return False
            self.hold(task, [*besides, backend])
            return True

    def wait_for(
        self, task: str, backend: str, running: Callable[[], list[str]], give_up: Callable[[], object]
    ) -> None:
        """Wait for a slot. The task keeps only those of its `running` sessions, so that none waits forever."""
        while not (self.take(task, backend, running()) or give_up()):
            time.sleep(_POLL)

    def hold(self, task: str, backends: Sequence[str]) -> None:
        """Let the task hold just these slots, whatever the limits. That is for sessions that are running already."""
        with self._lock:
            self._in_use.subtract(self._held.pop(task, ()))
            if backends:
                self._held[task] = backends
                self._in_use.update(backends)

    def release(self, task: str) -> None:
        self.hold(task, ())
