"""Reading the output of `copilot --output-format json`, and the usage file that it leaves."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from dispatch_core.plugin import (
    Finished,
    Notice,
    Started,
    Stream,
    Text,
    Tokens,
    ToolFinished,
    ToolStarted,
    Turn,
    WorkerEvent,
    failure,
    hookimpl,
    json_lines,
    json_reader,
    tool_detail,
)

ID_FILE = "conversation"
USAGE_FILE = "usage.json"


class _Outcome(msgspec.Struct, rename="camel", gc=False):
    content: str = ""
    message: str = ""
    exit_code: int | None = None


class _Data(msgspec.Struct, rename="camel", gc=False):
    content: str = ""
    model: str | None = None
    parent_tool_call_id: str | None = None
    tool_call_id: str = ""
    tool_name: str = ""
    arguments: Any = None
    success: bool = True
    result: _Outcome | None = None
    error: _Outcome | None = None
    shell_execution: _Outcome | None = None
    message: str = ""
    error_type: str = ""
    status_code: int | None = None


class _Line(msgspec.Struct, rename="camel", gc=False):
    type: str = ""
    data: _Data = msgspec.field(default_factory=_Data)
    agent_id: str | None = None
    exit_code: int = 0


class _Counts(msgspec.Struct, rename="camel"):
    input_tokens: int = 0
    cache_read_tokens: int = 0
    output_tokens: int = 0
    cache_write_tokens: int = 0


class _Metrics(msgspec.Struct):
    usage: _Counts


class _Usage(msgspec.Struct, rename="camel"):
    model_metrics: dict[str, _Metrics] = {}
    total_premium_request_cost: float | None = None


class _Snapshot(msgspec.Struct, rename="camel"):
    accounting_snapshot: _Usage


class _Shutdown(msgspec.Struct):
    data: _Snapshot


_read_line = json_reader(_Line)
_TOOLS = {"bash": "shell", "create": "edit", "apply_patch": "edit", "view": "read"}
_DETAILS = ("command", "path", "pattern", "url", "query")
_STATUS_BY_TYPE = {"authentication": 401, "quota": 429, "rate_limit": 429}


@hookimpl
def dispatch_parse(line: str, stream: Stream, state: dict[str, Any], turn: Turn) -> list[WorkerEvent]:
    if stream == "stdout" and (event := _read_line(line)):
        return _events(event, state, turn)
    if stream == "exit" and (usage := json_reader(_Usage)(turn.read_state(USAGE_FILE) or "")):
        return [*_tokens(usage)]
    return []


def _events(event: _Line, state: dict[str, Any], turn: Turn) -> list[WorkerEvent]:
    data = event.data
    from_subagent = event.agent_id or data.parent_tool_call_id
    match event.type:
        case "tool.execution_start":
            tool = _TOOLS.get(data.tool_name, data.tool_name)
            return [ToolStarted(data.tool_call_id, tool, _detail(data.arguments), data.arguments)]
        case "tool.execution_complete":
            ok = data.success and not (data.shell_execution and data.shell_execution.exit_code)
            outcome = data.error or data.result or _Outcome()
            return [ToolFinished(data.tool_call_id, ok, outcome.message or outcome.content)]
        case "user.message":  # from here on, the conversation holds the task
            return [Started(turn.read_state(ID_FILE))]
        case "assistant.message" if not from_subagent:
            events: list[WorkerEvent] = [Text(data.content)] if data.content else []
            if data.model != state.get("model"):
                state["model"] = data.model
                events.insert(0, Started(model=data.model))
            return events
        case "session.error" if not from_subagent:
            # After a plan's limit Copilot neither goes on nor exits.
            return [failure(data.message, _STATUS_BY_TYPE.get(data.error_type, data.status_code))]
        case "session.error" | "session.warning":
            return [Notice(data.message)]
        case "result" if event.exit_code == 0:
            return [Finished()]
    return []


def _detail(arguments: object) -> str:
    patched = re.search(r"\*\*\* \w+ File: (.*)", arguments) if isinstance(arguments, str) else None
    return patched[1] if patched else tool_detail(arguments, _DETAILS)


def stored_tokens(home: Path) -> Iterator[Tokens]:
    """The totals with which Copilot ends each conversation's log as it exits."""
    for log in home.glob("session-state/*/events.jsonl"):
        if shutdowns := list(json_lines(log, '"session.shutdown"', _Shutdown)):
            yield from _tokens(shutdowns[-1].data.accounting_snapshot)


def _tokens(usage: _Usage) -> list[Tokens]:
    if not usage.model_metrics:
        return []
    rows = [msgspec.structs.astuple(metrics.usage) for metrics in usage.model_metrics.values()]
    sent, cached, output, written = map(sum, zip(*rows, strict=True))
    return [Tokens(sent, cached, output, written, usage.total_premium_request_cost, covers="conversation")]
