"""What a turn's events add up to. Every event passes through here, so it is written for speed."""

import time
from collections import deque
from collections.abc import Callable

from dispatch_core.backends.events import (
    Busy,
    Failure,
    Finished,
    Heard,
    Notice,
    Started,
    Text,
    Tokens,
    ToolFinished,
    ToolStarted,
    WorkerEvent,
)
from dispatch_core.engine.worker.meter import Meter

_ANSWER_LIMIT = 1_000_000  # characters; the end is kept
_STORED_TEXT = 100_000
_STORED_OUTPUT = 4000


def _trimmed(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]}\n[…]\n{text[-(limit // 2) :]}"


class Tally:
    def __init__(self, meter: Meter, on_started: Callable[[Started], None], on_heard: Callable[[Heard], None]) -> None:
        self.meter = meter
        self.open_calls: dict[str, tuple[str, str, object]] = {}
        self.busy = False
        self.calls = 0
        self.most_repeats = 0
        self.notices: deque[str] = deque(maxlen=5)
        self.failure: Failure | None = None
        self.finished = False
        self.despite_exit_code = False
        self._on_started = on_started
        self._on_heard = on_heard
        self._last_call: object = None
        self._repeats = 0
        self._text: deque[str] = deque()
        self._text_size = 0
        self._text_is_open = False

    @property
    def answer(self) -> str | None:
        return "".join(self._text).strip() or None

    def take(self, events: list[WorkerEvent]) -> None:
        """Count the events, and trim them for storage."""
        moment = round(time.time(), 3)
        for event in events:
            event.at = moment
            if type(event) is ToolFinished:
                self._call_finished(event)
            elif type(event) is ToolStarted:
                self.calls += 1
                self.open_calls[event.id] = (event.name, event.detail, event.arguments)
                self.finished = self._text_is_open = False
                event.arguments = None
                if len(event.detail) > _STORED_OUTPUT:
                    event.detail = _trimmed(event.detail, _STORED_OUTPUT)
            elif type(event) is Text:
                self._say(event.text, continues=event.delta and self._text_is_open)
                self._text_is_open = event.delta
                event.text = _trimmed(event.text, _STORED_TEXT)
            else:
                self._take_rare(event)

    def _call_finished(self, event: ToolFinished) -> None:
        if (call := self.open_calls.pop(event.id, None)) is None:
            call = (event.name, event.detail, event.arguments)
            self.calls += 1
            self.finished = self._text_is_open = False
            event.arguments = None
        if (call, event.output) == self._last_call:
            self._repeats += 1
            self.most_repeats = max(self.most_repeats, self._repeats)
        else:
            self._last_call, self._repeats = (call, event.output), 1
        if len(event.output) > _STORED_OUTPUT:
            event.output = _trimmed(event.output, _STORED_OUTPUT)

    def _say(self, text: str, continues: bool) -> None:
        if not continues:
            self._text.clear()
            self._text_size = 0
        self._text.append(text := text[-_ANSWER_LIMIT:])
        self._text_size += len(text)
        while self._text_size > _ANSWER_LIMIT:
            self._text_size -= len(self._text.popleft())

    def _take_rare(self, event: WorkerEvent) -> None:
        match event:
            case Tokens():
                self.meter.add(event)
            case Busy():
                self.busy = event.busy
            case Started():
                self._on_started(event)
            case Heard():
                self.finished = self._text_is_open = False  # the CLI may have answered just before
                self._on_heard(event)
                event.text = _trimmed(event.text, _STORED_TEXT)
            case Notice():
                event.message = event.message[:_STORED_OUTPUT]
                self.notices.append(event.message)
            case Failure():
                self.failure = self.failure or event
            case Finished():
                self.finished, self.despite_exit_code = True, event.despite_exit_code
                if event.answer is not None:
                    self._say(event.answer, continues=False)
                    event.answer = _trimmed(event.answer, _STORED_TEXT)
            case _:
                raise TypeError(f"{event!r} is not an event")
