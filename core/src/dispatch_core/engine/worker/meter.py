"""Adding up a turn's tokens, however the CLI counts them."""

from functools import cached_property

from dispatch_core.backends.events import Tokens
from dispatch_core.sessions.pricing import cost, price_of
from dispatch_core.sessions.record import Usage
from dispatch_core.settings.load import load_settings
from dispatch_core.settings.schema import Billing, Price


class Meter:
    def __init__(self, billing: Billing, provider: str | None, earlier_in_conversation: Usage) -> None:
        self._billing = billing
        self._provider = provider
        self._earlier = earlier_in_conversation
        self._counted = Usage()
        self._prices: dict[str | None, Price | None] = {}

    @cached_property
    def _own_prices(self) -> dict[str, Price]:
        return load_settings().prices

    def add(self, tokens: Tokens) -> None:
        reported = Usage(
            input_tokens=tokens.input_tokens,
            cached_tokens=tokens.cached_tokens,
            output_tokens=tokens.output_tokens,
            cache_write_tokens=tokens.cache_write_tokens,
            premium_requests=tokens.premium_requests,
            partial=tokens.partial,
        )
        if tokens.covers == "call":
            self._counted = self._counted.plus(reported)
        else:
            self._counted = reported.minus(self._earlier) if tokens.covers == "conversation" else reported

    def reading(self, *models: str | None, complete: bool) -> Usage:
        """The turn so far, priced as the first of `models` that has a price."""
        usage = self._counted.plus(Usage(billing=self._billing))
        usage.partial |= not complete
        if self._billing == "free":
            usage.cost_usd = 0
        elif self._billing == "metered":
            # Looked up before any tokens are reported, so that the slow import passes while the worker works.
            price = next(filter(None, map(self._price, filter(None, models))), None)
            if price and usage.input_tokens is not None:
                usage.cost_usd = cost(usage, price)
        return usage

    def _price(self, model: str) -> Price | None:
        if model not in self._prices:
            self._prices[model] = price_of(model, self._provider, self._own_prices)
        return self._prices[model]
