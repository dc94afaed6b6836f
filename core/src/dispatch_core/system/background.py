"""Doing something in a forked process, beside the commands that its parent runs and sweeps up after."""

import os
import pickle
import select
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from dispatch_core.system import descendants
from dispatch_core.system.process import ready_among

T = TypeVar("T")


class Background(Generic[T]):
    """`work` is given a function that says whether to stop, which is so once the parent has closed this or died."""

    def __init__(self, work: Callable[[Callable[[], bool]], T]) -> None:
        (stop_out, self._stop_in), (self._result_out, result_in) = os.pipe(), os.pipe()
        if (pid := os.fork()) == 0:
            try:
                os.close(self._stop_in)
                os.close(self._result_out)
                descendants.adopt_orphans()
                result = work(lambda: _is_readable(stop_out, 0))
                with open(result_in, "wb") as pipe:
                    pickle.dump(result, pipe)
            finally:
                os._exit(0)
        os.close(stop_out)
        os.close(result_in)
        self._pid = pid
        descendants.spared.add(pid)

    def has_ended(self, seconds: float) -> bool:
        return _is_readable(self._result_out, seconds)

    def close(self) -> T | None:
        """Stop the work, wait for it to end, and return its result if it came to one."""
        with suppress(BrokenPipeError):  # closing is not enough, since a later fork has a copy of the pipe
            os.write(self._stop_in, b".")
        os.close(self._stop_in)
        with open(self._result_out, "rb") as pipe:
            data = pipe.read()
        descendants.spared.discard(self._pid)
        with suppress(ChildProcessError):  # a sweep has collected it
            os.waitpid(self._pid, 0)
        result: T | None = pickle.loads(data) if data else None
        return result


def _is_readable(descriptor: int, seconds: float) -> bool:
    return bool(ready_among({descriptor: select.POLLIN}, seconds))
