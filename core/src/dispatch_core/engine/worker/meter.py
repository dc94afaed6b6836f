"""Adding up a turn's tokens, however the CLI counts them."""

from collections.abc import Iterable
from functools import cached_property, reduce

from dispatch_core.backends.contract import Launch
from dispatch_core.backends.events import Tokens
from dispatch_core.sessions.pricing import cost, price_of
from dispatch_core.sessions.record import Usage
from dispatch_core.settings.load import load_settings
from dispatch_core.settings.schema import Price

ByModel = dict[str | None, Usage]  # None stands for the conversation's own model


class Meter:
    """Make it before the CLI starts, so that it can tell this turn's stored tokens from earlier ones."""

    def __init__(self, launch: Launch, earlier_in_conversation: Usage) -> None:
        self._launch = launch
        self._reported: ByModel = {}
        self._stored_before = self._stored()
        self._newly_stored: ByModel = {}
        # The CLI's total for the conversation leaves out what it only stores.
        self._earlier = reduce(Usage.minus, (self._stored_before or {}).values(), earlier_in_conversation)
        self._prices: dict[str, Price | None] = {}

    @cached_property
    def _own_prices(self) -> dict[str, Price]:
        return load_settings().prices

    def add(self, tokens: Tokens) -> None:
        used = _usage(tokens)
        if tokens.covers == "conversation":
            used = used.minus(self._earlier)
        if tokens.covers != "call":
            self._reported.clear()
        self._reported[tokens.model] = self._reported.get(tokens.model, Usage()).plus(used)

    def read_stored(self) -> bool:
        """Take in what the CLI has stored since it started, and say whether that has changed."""
        before, now, known = self._stored_before, self._stored(), self._newly_stored
        if before is None or now is None:
            self._newly_stored = known | {None: known.get(None, Usage()).plus(Usage(partial=True))}
        else:
            changed = (model for model in now if now[model] != before.get(model))
            self._newly_stored = {model: now[model].minus(before.get(model, Usage())) for model in changed}
        return self._newly_stored != known

    def reading(self, *models: str | None, complete: bool) -> Usage:
        """The turn so far. `models` are names of the conversation's own model, and the first with a price counts."""
        parts = [*self._reported.items(), *self._newly_stored.items()]
        total = Usage(billing=self._launch.billing, partial=not complete)
        for _, used in parts:
            total = total.plus(used)
        if self._launch.billing == "free":
            total.cost_usd = 0
        # Looked up before any tokens are reported, so that a slow import passes while the worker works.
        elif self._launch.billing == "metered" and (own_price := self._first_price(models)):
            for model, used in parts:
                price = own_price if model is None or model in models else self._first_price([model])
                if not price:
                    total.partial = True
                elif total.input_tokens is not None:
                    total.cost_usd = round((total.cost_usd or 0) + cost(used, price), 9)
        return total

    def _stored(self) -> ByModel | None:
        """What the CLI has written into its state and does not print, or None if that cannot be read."""
        totals: ByModel = {}
        try:
            for tokens in self._launch.stored_tokens() if self._launch.stored_tokens else ():
                totals[tokens.model] = totals.get(tokens.model, Usage()).plus(_usage(tokens))
        except Exception:  # the worker can do as it likes with its own state
            return None
        return totals

    def _first_price(self, models: Iterable[str | None]) -> Price | None:
        for model in filter(None, models):
            if model not in self._prices:
                self._prices[model] = price_of(model, self._launch.provider, self._own_prices)
            if price := self._prices[model]:
                return price
        return None


def _usage(tokens: Tokens) -> Usage:
    return Usage(
        input_tokens=tokens.input_tokens,
        cached_tokens=tokens.cached_tokens,
        output_tokens=tokens.output_tokens,
        cache_write_tokens=tokens.cache_write_tokens,
        premium_requests=tokens.premium_requests,
        partial=tokens.partial,
    )
