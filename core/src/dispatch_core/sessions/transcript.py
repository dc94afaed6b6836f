"""A session's events: the worker's, and the core's own around them."""

from msgspec import json

from dispatch_core.backends.events import (
    Event,
    Failure,
    Heard,
    Notice,
    Text,
    ToolFinished,
    ToolStarted,
    WorkerEvent,
)
from dispatch_core.support.text import exact_line, one_line, without_colour


class TurnStarted(Event, tag="turn_started"):
    turn: int
    prompt: str
    repair: bool = False  # after a failed verify, at nobody's request


class CommandStarted(Event, tag="command_started"):
    purpose: str  # setup, verify, or one of verify's second opinions
    command: str


class CommandFinished(Event, tag="command_finished"):
    purpose: str
    status: str


class TurnEnded(Event, tag="turn_ended"):
    turn: int
    outcome: str
    commit: str | None = None


SessionEvent = WorkerEvent | TurnStarted | CommandStarted | CommandFinished | TurnEnded


def event_decoder() -> "json.Decoder[SessionEvent]":
    return json.Decoder(SessionEvent)


def progress_line(event: Event) -> str | None:
    """The event as one safe line for people, if it is worth one."""
    match event:
        case ToolStarted(name=name, detail=detail) | ToolFinished(name=name, detail=detail) if name:
            return exact_line(f"{name}: {detail.strip()}" if detail else name)
        case Text(text=text, delta=False):
            line = text
        case Notice(message=message) | Failure(message=message):
            line = f"! {without_colour(message)}"
        case Heard(text=text) if text:
            line = f"told: {text}"
        case TurnStarted(turn=turn):
            line = f"turn {turn}"
        case CommandStarted(purpose=purpose, command=command):
            return exact_line(f"{purpose}: {command.strip()}")
        case CommandFinished(purpose=purpose, status=status):
            line = f"{purpose} {status}"
        case _:
            return None
    return one_line(line) or None
