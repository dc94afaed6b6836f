"""Reading the output of `gemini --output-format stream-json`."""

import re
from typing import Any

import msgspec

from dispatch_core.plugin import (
    Failure,
    Finished,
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
from dispatch_gemini.gemini.own_setup import FOR_INDIVIDUALS


class _Error(msgspec.Struct, gc=False):
    message: str = ""


class _Stats(msgspec.Struct):
    input_tokens: int = 0
    cached: int = 0
    output_tokens: int = 0
    total_tokens: int = 0
    models: dict[str, "_Stats"] = {}


class _Line(msgspec.Struct, gc=False):
    type: str = ""
    session_id: str | None = None
    role: str = ""
    content: str = ""
    tool_id: str = ""
    tool_name: str = ""
    parameters: dict[str, Any] = {}
    status: str = ""
    output: str = ""
    message: str = ""
    error: _Error | None = None
    stats: _Stats | None = None


_read_line = json_reader(_Line)
_TOOLS = {"run_shell_command": "shell", "write_file": "edit", "replace": "edit", "read_file": "read"}
_DETAILS = ("command", "file_path", "pattern", "dir_path", "query", "prompt")
_RETRY = re.compile(r"Attempt \d+ failed")
_NO_LOGIN = 41
_NOT_FOR_INDIVIDUALS = "no longer supported for Gemini Code Assist for individuals"
_STATUS_BY_EXIT_CODE = {status % 256: status for status in (400, 401, 402, 403, 429, 500, 502, 503, 504)}


@hookimpl
def dispatch_parse(line: str, stream: Stream, state: dict[str, Any], exit_code: int | None) -> list[WorkerEvent]:
    if stream == "stderr":
        if _NOT_FOR_INDIVIDUALS in line:
            state["turned_away"] = True
        return [Notice(line)] if _RETRY.match(line) else []
    if stream == "exit":
        if exit_code and ("turned_away" in state or _NOT_FOR_INDIVIDUALS in state.get("error", "")):
            return [Failure("auth", f"Gemini CLI no longer takes this login, but it takes a key. {FOR_INDIVIDUALS}")]
        return _ending(state.get("error"), exit_code or 0)
    if not (event := _read_line(line)):
        return []
    match event.type:
        case "message" if event.role == "assistant":
            return [*_resumable(state), Text(event.content, delta=True)]
        case "tool_use":
            detail = tool_detail(event.parameters, _DETAILS)
            tool = _TOOLS.get(event.tool_name, event.tool_name)
            return [*_resumable(state), ToolStarted(event.tool_id, tool, detail, event.parameters)]
        case "tool_result":
            output = event.error.message if event.error else event.output
            return [ToolFinished(event.tool_id, event.status != "error", output)]
        case "init":
            state["conversation"] = event.session_id
        case "error" if event.message.startswith("Loop detected"):
            state["looped"] = True
        case "error":
            state["notice"] = event.message
            return [Notice(event.message)]
        case "result" if event.status == "success":
            return [*_usage(event.stats), _success(event.stats, state)]
        case "result":
            # Held back, because only the exit code tells the HTTP status.
            state["error"] = event.error.message if event.error else state.get("notice", "The turn failed.")
            return _usage(event.stats)
    return []


def _resumable(state: dict[str, Any]) -> list[WorkerEvent]:
    """Gemini cannot resume a conversation in which the model never replied, so its id waits for a reply."""
    return [Started(state.pop("conversation"))] if "conversation" in state else []


def _success(stats: _Stats | None, state: dict[str, Any]) -> WorkerEvent:
    """Gemini calls it a success when it gives up, too."""
    if "looped" in state:
        return Failure("incomplete", "Gemini found the model repeating itself, and stopped before the end.")
    if "conversation" in state and not (stats and stats.total_tokens):
        return Failure("model", "Gemini never asked the model, as happens when the context is full. Send less text.")
    return Finished()


def _usage(stats: _Stats | None) -> list[WorkerEvent]:
    if not (stats and stats.total_tokens):
        return []
    used = {name: own for name, own in stats.models.items() if own.total_tokens}
    busiest = max(used, key=lambda name: used[name].total_tokens, default=None)
    counts = [_tokens(name, own) for name, own in used.items()] or [_tokens(None, stats)]
    counts[0].covers = "turn"
    return [Started(model=busiest), *counts]


def _tokens(model: str | None, stats: _Stats) -> Tokens:
    """The total includes thinking, which is billed as output."""
    output = max(stats.output_tokens, stats.total_tokens - stats.input_tokens)
    return Tokens(stats.input_tokens, stats.cached, output, model=model)


def _ending(error: str | None, exit_code: int) -> list[WorkerEvent]:
    if exit_code == _NO_LOGIN:
        return [Failure("auth", error or "Gemini could not sign in.")]
    return [] if error is None else [failure(error, _STATUS_BY_EXIT_CODE.get(exit_code))]
