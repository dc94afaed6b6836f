"""A file of events, one page at a time, so that opening it takes as long whatever its size."""

from collections.abc import Callable
from typing import Annotated

from msgspec import Meta, Struct

from dispatch_core import api, command, plugin

Offset = Annotated[int, Meta(ge=0, le=1 << 62)]
Reader = Callable[[int, int], tuple[list[api.SessionEvent], int]]
"""As `api.read_events`: reads whole lines from an offset until they pass a size, and gives the next offset."""
LineStart = Callable[[int | None], int]
"""As `api.event_offset`: gives the start of the line that holds an offset, or with None the end of the last."""

_STEP = 32 * 1024
_ENOUGH_EVENTS = 200
_ENOUGH_BYTES = 4 * 1024 * 1024
_LONGEST_TEXT = 20_000
_JOINED_TEXT = 2000


class Page(Struct):
    events: list[api.SessionEvent]
    start: int
    end: int
    size: int  # of all the whole lines
    more: bool = False  # whether events follow `end`


def read_page(line_start: LineStart, read: Reader, after: int | None = None, before: int | None = None) -> Page:
    """The page that starts at `after`, or ends at `before`, or else the last."""
    size = line_start(None)
    if after is not None:
        page = _forwards(Page([], after, after, size), read)
    else:
        end = line_start(before)
        page = _backwards(Page([], end, end, size), line_start, read)
    page.more = page.end < size
    for event in page.events:
        if isinstance(event, api.CommandStarted):
            event.purpose = api.purpose_in_words(event.purpose)
        for name in event.__struct_fields__:
            if isinstance(text := getattr(event, name), str):
                text = command.clip(text, _LONGEST_TEXT)
                setattr(event, name, command.printable(command.without_colour(text) if name == "output" else text))
    return page


def _is_full(page: Page) -> bool:
    return len(page.events) >= _ENOUGH_EVENTS or page.end - page.start >= _ENOUGH_BYTES


def _forwards(page: Page, read: Reader) -> Page:
    while page.end < page.size and not _is_full(page):
        events, reached = read(page.end, _STEP)
        if reached == page.end:  # the last line is still being written
            break
        page.events, page.end = page.events + _joined(events), reached
    return page


def _backwards(page: Page, line_start: LineStart, read: Reader) -> Page:
    while page.start and not _is_full(page):
        start = line_start(max(0, page.start - _STEP))
        if size := page.start - start - 1:  # to a reader, 0 means no limit
            page.events = _joined(read(start, size)[0]) + page.events
        page.start = start
    return page


def _joined(events: list[api.SessionEvent]) -> list[api.SessionEvent]:
    """Join text that came a word at a time, or a whole page of events would hold one paragraph."""
    joined: list[api.SessionEvent] = []
    for event in events:
        match joined[-1:], event:
            case [plugin.Text() as last], plugin.Text(delta=True, text=text) if len(last.text) < _JOINED_TEXT:
                last.text += text
            case _:
                joined.append(event)
    return joined
