"""The neutral events that every backend's output is turned into."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

FailureKind = Literal["auth", "billing", "model", "network", "limit", "incomplete", "crash"]


class Event(Struct, tag_field="type", kw_only=True, omit_defaults=True, gc=False):
    at: float = 0.0  # seconds since the epoch; the core fills it in


class Started(Event, tag="started"):
    """The CLI's id for the conversation, or the model that really runs. Send either as soon as it is known."""

    conversation: str | None = None
    model: str | None = None


class Text(Event, tag="text"):
    """Something the model said. A `delta` continues the text just before it."""

    text: str
    delta: bool = False


class ToolStarted(Event, tag="tool_started"):
    """`detail` is the command or the path. While a call is open, the worker is not idle."""

    id: str
    name: str
    detail: str = ""
    arguments: object = None  # whatever tells calls with one `detail` apart, for the loop guard; not stored


class ToolFinished(Event, tag="tool_finished"):
    """Give `name`, `detail` and `arguments` here if the CLI does not announce calls when they start."""

    id: str
    ok: bool = True
    output: str = ""
    name: str = ""
    detail: str = ""
    arguments: object = None


class Busy(Event, tag="busy"):
    """Whether a tool is running, from a CLI that does not announce its calls. A busy worker is not idle."""

    busy: bool


class Heard(Event, tag="heard"):
    """The model has been given the message with this id, from `Launch.encode_message`. The core fills in the text."""

    id: str
    text: str = ""


class Tokens(Event, tag="usage"):
    """Token counts, where input includes the cached and cache-write tokens.

    `covers` says how to add them up: one model call, all of this process so far, or the whole
    conversation across resumes. A total replaces all that came before it, and later calls add to it.
    """

    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    cache_write_tokens: int | None = None
    premium_requests: float | None = None
    covers: Literal["call", "turn", "conversation"] = "call"
    partial: bool = False  # the CLI is known to report less than it used
    model: str | None = None  # whose prices apply, where that may not be the conversation's own model


class Notice(Event, tag="warning"):
    """A problem that does not end the turn."""

    message: str


class Failure(Event, tag="failure"):
    """The turn has failed. The core stops a CLI that goes on retrying."""

    kind: FailureKind
    message: str
    retry_at: datetime | None = None


class Finished(Event, tag="finished"):
    """The turn is complete. With no `answer`, the last text is the answer."""

    answer: str | None = None
    despite_exit_code: bool = False  # for a CLI whose exit code still tells of an error that it got over


WorkerEvent = Started | Text | ToolStarted | ToolFinished | Busy | Heard | Tokens | Notice | Failure | Finished
