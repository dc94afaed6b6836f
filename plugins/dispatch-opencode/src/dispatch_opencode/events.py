"""Reading the output of `opencode run --format json`, and its log."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from dispatch_core.plugin import (
    Busy,
    Failure,
    Finished,
    Notice,
    Started,
    Stream,
    Text,
    Tokens,
    ToolFinished,
    WorkerEvent,
    failure,
    hookimpl,
    json_reader,
    tool_detail,
)


class _Cache(msgspec.Struct, gc=False):
    read: int = 0
    write: int = 0


class _Tokens(msgspec.Struct, gc=False):
    input: int = 0  # without the cache's
    output: int = 0  # without reasoning
    reasoning: int = 0
    cache: _Cache = msgspec.field(default_factory=_Cache)


class _Metadata(msgspec.Struct, gc=False):
    exit: int | None = None
    interrupted: bool = False


class _Call(msgspec.Struct, gc=False):
    status: str = ""
    input: dict[str, Any] = {}
    output: str = ""
    error: str = ""
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)


class _Part(msgspec.Struct, gc=False):
    text: str = ""
    synthetic: bool = False  # OpenCode's own words to the model
    tool: str = ""
    callID: str = ""
    state: _Call | None = None
    reason: str = ""
    tokens: _Tokens | None = None


class _Cause(msgspec.Struct, rename="camel"):
    message: str = ""
    status_code: int | None = None


class _Error(msgspec.Struct):
    name: str = ""
    data: _Cause = msgspec.field(default_factory=_Cause)


class _Line(msgspec.Struct, gc=False):
    type: str = ""
    sessionID: str | None = None
    part: _Part = msgspec.field(default_factory=_Part)
    error: _Error | None = None


_read_line = json_reader(_Line)
_TOOLS = {"bash": "shell", "write": "edit", "apply_patch": "edit"}
_DETAILS = ("command", "filePath", "pattern", "url", "query", "description")
_LOG = re.compile(r"timestamp=\S+ level=(\w+) run=\S+ message=(.*)")
_STREAM_ERROR = re.compile(r'"stream error".* error\.error="(?:AI_\w+: )?((?:[^"\\]|\\.)*)"')
_PASSING = re.compile(r"temporar|shortly|per.?min", re.IGNORECASE)
_WORTH_WAITING = timedelta(minutes=1)


@hookimpl
def dispatch_parse(line: str, stream: Stream, state: dict[str, Any], exit_code: int | None) -> list[WorkerEvent]:
    if stream == "stderr":
        return _log_events(line, state)
    if stream == "exit":
        return _ending(state, exit_code)
    if not (event := _read_line(line)):
        return []
    events: list[WorkerEvent] = []
    if event.sessionID and "conversation" not in state:
        state["conversation"] = event.sessionID
        events.append(Started(event.sessionID))
    part = event.part
    if event.error:
        state["error"] = event.error
        state.pop("reason", None)
    elif event.type == "text" and part.text.strip() and not part.synthetic:
        events.append(Text(part.text))
    elif call := part.state:
        ok = call.metadata.interrupted or (call.status != "error" and not call.metadata.exit)
        detail = tool_detail(call.input, _DETAILS)
        tool = _TOOLS.get(part.tool, part.tool)
        events.append(ToolFinished(part.callID, ok, call.error or call.output, tool, detail, call.input))
    elif event.type == "step_finish":
        state["reason"] = part.reason
        if used := part.tokens:
            read, written = used.cache.read, used.cache.write
            events.append(Tokens(used.input + read + written, read, used.output + used.reasoning, written))
    return events


def _log_events(line: str, state: dict[str, Any]) -> list[WorkerEvent]:
    if not (entry := _LOG.match(line)):
        state["said"] = line.strip() or state.get("said", "")
        return []
    level, message = entry.groups()
    busy = state.get("busy", False)
    # The log has a permission before each tool runs, and a loop before each model call.
    if message.startswith("loop " if busy else "evaluated permission="):
        state["busy"] = not busy
        return [Busy(not busy)]
    if level == "ERROR" and "ProviderModelNotFoundError" in message:
        state["no_model"] = True
    found = _STREAM_ERROR.match(message)
    return _refusal(re.sub(r'\\(["\\])', r"\1", found[1])) if found else []


def _refusal(message: str) -> list[WorkerEvent]:
    """OpenCode waits out a limit in silence, for hours if it is told to."""
    problem = failure(message)
    soon = problem.retry_at and problem.retry_at < datetime.now(UTC) + _WORTH_WAITING
    if problem.kind == "billing" or (problem.kind == "limit" and not (soon or _PASSING.search(problem.message))):
        return [problem]
    return [Notice(problem.message)]


def _ending(state: dict[str, Any], exit_code: int | None) -> list[WorkerEvent]:
    """There is no closing event, and compaction can follow a step that looked like the last."""
    error: _Error | None = state.get("error")
    if "no_model" in state and exit_code:
        message = "OpenCode does not know this model, or has no key for its provider. See `dispatch models opencode`."
        return [Failure("model", message)]
    if error and error.name == "ContextOverflowError" and (state.get("reason"), exit_code) == ("stop", 1):
        return [Finished(despite_exit_code=True)]  # it shortened the conversation, and went on to the end
    if error:
        status = 401 if error.name == "ProviderAuthError" else error.data.status_code
        return [failure(error.data.message or error.name, status)]
    if exit_code:
        return [failure(f"opencode exited with code {exit_code}. {state.get('said', '')}".strip())]
    if (reason := state.get("reason", "no reply")) != "stop":
        return [Failure("incomplete", f"OpenCode ended before the model had finished ({reason}).")]
    return [Finished()]
