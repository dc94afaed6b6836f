"""The conversations that Gemini keeps in its home."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from dispatch_core.plugin import Tokens, json_lines


class _Counts(Struct):
    input: int = 0
    cached: int = 0
    output: int = 0
    thoughts: int = 0


class _Reply(Struct):
    id: str
    tokens: _Counts
    model: str | None = None


def stored_tokens(home: Path) -> Iterator[Tokens]:
    """Those of each reply. The calls that choose a model or shorten the conversation are not kept."""
    logs = home.glob(".gemini/tmp/*/chats/**/*.jsonl")
    # A reply is written again whenever one of its tool calls moves on.
    replies = {reply.id: reply for log in logs for reply in json_lines(log, '"tokens"', _Reply)}
    for reply in replies.values():
        used = reply.tokens
        yield Tokens(used.input, used.cached, used.output + used.thoughts, model=reply.model, partial=True)
