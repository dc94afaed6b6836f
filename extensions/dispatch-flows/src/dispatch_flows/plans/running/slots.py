"""How many tasks may use each backend at once."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Mapping


class Slots:
    def __init__(self, limits: Mapping[str, int]) -> None:
        self._limits = limits
        self._held: dict[str, str | None] = {}  # by task
        self._in_use: Counter[str | None] = Counter()
        self._changed = threading.Condition()

    def take(self, task: str, backend: str | None, *, force: bool = False) -> bool:
        """Take a slot if one is free, and say if one was. `force` is for a session that is running already."""
        with self._changed:
            if taken := force or backend is None or self._in_use[backend] < self._limits.get(backend, math.inf):
                self._held[task] = backend
                self._in_use[backend] += 1
            return taken

    def move(self, task: str, backend: str, give_up: Callable[[], object]) -> None:
        """Wait for a slot of the backend that the task is handed to."""
        with self._changed:
            if self._held.get(task) != backend:
                self.release(task)
                while not (self.take(task, backend) or give_up()):
                    self._changed.wait(0.1)

    def release(self, task: str) -> None:
        with self._changed:
            if task in self._held:
                self._in_use[self._held.pop(task)] -= 1
                self._changed.notify_all()
