"""What lets a flow go on after its process has died.

A flow writes down each step that costs money before it takes it, and every fact that it bases a decision on. To
resume, the flow's function is run again from its start, and is given the same facts in the same order. So it makes the
same decisions, without taking any step again, until it reaches the last one. From there on it runs as usual.
"""

from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec
from msgspec import Struct

from dispatch_core import api

T = TypeVar("T")


class _Entry(Struct, omit_defaults=True):
    name: str
    value: Any = None
    is_step: bool = False


class StepLog:
    """With no path it keeps nothing, as for a flow that runs in its caller's process."""

    def __init__(self, path: Path | None = None) -> None:
        self._journal: api.Journal[_Entry] | None = None
        self._to_replay: deque[_Entry] = deque()
        if path:
            self._journal = api.Journal(path, _Entry)
            self._to_replay.extend(self._journal.read()[0])
            # No step rests on what was learnt after the last one, so that is looked at afresh.
            while self._to_replay and not self._to_replay[-1].is_step:
                self._to_replay.pop()
            self._journal.replace(self._to_replay)

    @property
    def is_replaying(self) -> bool:
        """Whether the flow has yet to reach the last step of an earlier run."""
        return bool(self._to_replay)

    def remember(self, name: str, shape: Any, find_out: Callable[[], T]) -> T:
        """Return what an earlier run learnt at this point, or else find it out and write it down."""
        return self._next(_Entry(name), shape, find_out)

    def begin_step(self, name: str, shape: Any, describe: Callable[[], T]) -> T:
        """Write down a step before it is taken, with what it takes to tell later whether it was."""
        return self._next(_Entry(name, is_step=True), shape, describe)

    def _next(self, entry: _Entry, shape: Any, find_out: Callable[[], T]) -> T:
        if self._to_replay:
            earlier = self._to_replay.popleft()
            if earlier.name != entry.name:
                raise api.DispatchError(
                    f"The flow cannot go on: it wrote down '{earlier.name}' where it now needs '{entry.name}'. "
                    "Its sessions are kept. Start it again."
                )
            return cast(T, msgspec.convert(earlier.value, shape))
        entry.value = value = find_out()
        if self._journal:
            self._journal.add(entry, durable=entry.is_step)
        return value
