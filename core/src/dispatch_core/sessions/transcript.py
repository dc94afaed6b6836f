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

# The further runs of verify from which the evidence comes. A failure in one is often what is hoped for.
_COMPARISONS = {
    "base": "without the change",
    "install": "a new install of the dependencies",
    "base-setup": "setup for a comparison",
    "base-code": "with the change's checks but not its code",
    "base-code-again": "again with the change's checks but not its code",
    "base-checks": "with the checks as they were",
    "base-checks-again": "again with the checks as they were",
    "names-only": "with the new functions emptied",
    "verify-again": "again with the change",
    "proof-again": "again with the change",
    "old-tests": "with only the old tests",
    "mutant": "with a small fault put in",
    "merged": "on top of your checkout",
}
_RESULTS = {"passed": "it passes", "failed": "it fails"}


class TurnStarted(Event, tag="turn_started"):
    turn: int
    prompt: str
    repair: bool = False  # after a failed verify, at nobody's request


class CommandStarted(Event, tag="command_started"):
    purpose: str  # setup, verify, or a key of _COMPARISONS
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


def purpose_in_words(purpose: str) -> str:
    return _COMPARISONS.get(purpose, purpose)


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
            return exact_line(f"{purpose_in_words(purpose)}: {command.strip()}")
        case CommandFinished(purpose=purpose, status=status) if purpose in _COMPARISONS:
            line = f"{_COMPARISONS[purpose]}, {_RESULTS.get(status, 'it cannot run')}"
        case CommandFinished(purpose=purpose, status=status):
            line = f"{purpose} {status}"
        case _:
            return None
    return one_line(line) or None
