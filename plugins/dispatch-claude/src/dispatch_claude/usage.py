"""Claude Code's token counts, as it prints them and as it stores them."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from dispatch_core.plugin import Tokens, json_lines


class Usage(msgspec.Struct):
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None

    def counts(self) -> list[int]:
        """In the order of `Tokens`. This API leaves the cached tokens out of the input."""
        read, written = self.cache_read_input_tokens or 0, self.cache_creation_input_tokens or 0
        return [(self.input_tokens or 0) + read + written, read, self.output_tokens or 0, written]

    def tokens(self, model: str | None) -> Tokens:
        sent, cached, output, written = self.counts()
        return Tokens(sent, cached, output, written, model=model)


class ModelUsage(Usage):
    input_tokens: int | None = msgspec.field(default=None, name="inputTokens")
    cache_read_input_tokens: int | None = msgspec.field(default=None, name="cacheReadInputTokens")
    cache_creation_input_tokens: int | None = msgspec.field(default=None, name="cacheCreationInputTokens")
    output_tokens: int | None = msgspec.field(default=None, name="outputTokens")


class _CostState(msgspec.Struct, rename="camel"):
    model_usage: dict[str, ModelUsage]


def stored_tokens(home: Path) -> Iterator[Tokens]:
    """The totals with which Claude Code ends each conversation's log as it exits."""
    for log in home.glob("projects/*/*.jsonl"):
        if totals := list(json_lines(log, '"cost-state"', _CostState)):
            yield from (usage.tokens(model) for model, usage in totals[-1].model_usage.items())
