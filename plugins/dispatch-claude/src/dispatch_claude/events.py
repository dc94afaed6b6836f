"""Reading the output of `claude -p --output-format stream-json`."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from dispatch_claude.usage import ModelUsage, Usage
from dispatch_core.plugin import (
    Failure,
    FailureKind,
    Finished,
    Heard,
    Notice,
    Started,
    Stream,
    Text,
    Tokens,
    ToolFinished,
    ToolStarted,
    WorkerEvent,
    failure,
    hookimpl,
    json_reader,
    tool_detail,
)

_Moment = Annotated[float, msgspec.Meta(ge=0, le=1e10)]


class _Block(msgspec.Struct):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: Any = None
    is_error: bool | None = None


class _Message(msgspec.Struct):
    id: str = ""
    model: str | None = None
    content: list[_Block] | str = ""
    usage: Usage | None = None


class _Piece(msgspec.Struct):
    type: str = ""
    usage: Usage | None = None


class _Limit(msgspec.Struct, rename="camel"):
    status: str = ""
    resets_at: _Moment | None = None


class _Line(msgspec.Struct):
    type: str = ""
    subtype: str = ""
    session_id: str | None = None
    model: str | None = None
    message: _Message | str | None = None
    event: _Piece | None = None
    parent_tool_use_id: str | None = None
    command_uuid: str = ""
    state: Any = None
    error: Any = None
    attempt: int = 0
    error_status: int | None = None
    retry_delay_ms: _Moment = 0
    rate_limit_info: _Limit | None = None
    result: str | None = None
    errors: list[str] = []
    is_error: bool = False
    api_error_status: int | None = None
    usage: Usage | None = None
    model_usage_since_last_result: dict[str, ModelUsage] = {}


_read_line = json_reader(_Line)
_DETAILS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "description")
_KINDS: dict[str, FailureKind] = {
    "authentication_failed": "auth",
    "billing_error": "billing",
    "model_not_found": "model",
    "rate_limit": "limit",
    "server_error": "network",
}
# Claude Code would retry these for minutes. The first retries of a 401 are left to it, to refresh a login.
_LAST_ATTEMPT = {401: 3, 429: 4}
_LONGEST_WAIT = timedelta(minutes=1)


@hookimpl
def dispatch_parse(line: str, stream: Stream, state: dict[str, Any]) -> list[WorkerEvent]:
    if stream != "stdout":
        return []
    if not (event := _read_line(line)):
        return []
    if event.event:
        # A message states its output tokens only here, as it ends.
        usage = event.event.usage if event.event.type == "message_delta" else None
        return [Tokens(output_tokens=usage.output_tokens)] if usage else []
    if isinstance(event.message, _Message):
        return _message_events(event, event.message, state)
    if event.type == "result":
        return [*_total(event, state), _failure(event, state) if event.is_error else Finished(event.result or None)]
    if event.type == "command_lifecycle" and event.state == "started":
        return [Heard(event.command_uuid)]
    if event.subtype == "init":
        return [Started(event.session_id, event.model)]
    if event.subtype == "api_retry":
        return [_retry(event)]
    if limit := event.rate_limit_info:
        resets_at = limit.resets_at if limit.status == "rejected" else None
        state["retry_at"] = datetime.fromtimestamp(resets_at, UTC) if resets_at else None
    return []


def _message_events(event: _Line, message: _Message, state: dict[str, Any]) -> list[WorkerEvent]:
    if event.error:  # the CLI's own words, which the result repeats
        state["kind"] = _KINDS.get(str(event.error))
        return []
    events: list[WorkerEvent] = []
    # Each block of a message comes on a line of its own, with the same usage.
    if message.usage and message.id not in state.setdefault("counted", set()):
        state["counted"].add(message.id)
        total, cached, _, written = message.usage.counts()
        subagents_model = message.model if event.parent_tool_use_id else None
        events.append(Tokens(total, cached, None, written, model=subagents_model))
    for block in message.content if isinstance(message.content, list) else ():
        if block.type == "tool_use":
            events.append(ToolStarted(block.id, block.name, tool_detail(block.input, _DETAILS), block.input))
        elif block.type == "tool_result":
            events.append(ToolFinished(block.tool_use_id, not block.is_error, _text_of(block.content)))
        elif block.type == "text" and event.type == "assistant" and not event.parent_tool_use_id:
            events.append(Text(block.text))
    return events


def _text_of(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return str(content or "")


def _total(event: _Line, state: dict[str, Any]) -> list[WorkerEvent]:
    """The figures by model include subagents and summaries, which `usage` leaves out."""
    usages: list[tuple[str | None, Usage | None]] = [*event.model_usage_since_last_result.items()] or [
        (None, event.usage)
    ]
    used = [usage.tokens(model) for model, usage in usages if usage and any(usage.counts())]
    if not used:
        return []
    state.setdefault("used", []).extend(used)  # one process can give several results
    first, *others = state["used"]
    return [replace(first, covers="turn"), *others]


def _failure(event: _Line, state: dict[str, Any]) -> Failure:
    message = event.result or " ".join(event.errors) or f"The turn ended with {event.subtype or 'an error'}."
    problem = failure(message, event.api_error_status, state.get("retry_at"))
    problem.kind = state.get("kind") or problem.kind
    return problem


def _retry(event: _Line) -> WorkerEvent:
    status, wait = event.error_status, timedelta(milliseconds=event.retry_delay_ms)
    message = f"The provider answered HTTP {status} ({event.error})." if status else "The provider did not answer."
    if status == 429 and wait > _LONGEST_WAIT:
        return failure(message, status, datetime.now(UTC) + wait)
    if status in _LAST_ATTEMPT and event.attempt >= _LAST_ATTEMPT[status]:
        return failure(message, status)
    return Notice(f"{message} Retrying.")
