"""What tokens cost."""

from dispatch_core.sessions.record import Usage
from dispatch_core.settings.schema import Price


def price_of(model: str | None, provider: str | None, own_prices: dict[str, Price]) -> Price | None:
    """The user's price for the model, or the listed one."""
    if not model or model in own_prices:
        return own_prices.get(model or "")
    return _listed(model.removeprefix(f"{provider}/"), provider)


def _listed(model: str, provider: str | None) -> Price | None:
    """Rates for short requests: CLIs report sums, from which long-context tiers cannot be told."""
    import genai_prices

    def rate(**tokens: int) -> float:
        usage = genai_prices.Usage(**tokens)
        return float(genai_prices.calc_price(usage, model, provider_id=provider).total_price) * 1000

    try:
        cached = rate(input_tokens=1000, cache_read_tokens=1000)
        cache_write = rate(input_tokens=1000, cache_write_tokens=1000)
        return Price(rate(input_tokens=1000), rate(output_tokens=1000), cached, cache_write)
    except (LookupError, ValueError):
        return None


def cost(usage: Usage, price: Price) -> float:
    cached, written = usage.cached_tokens or 0, usage.cache_write_tokens or 0
    dollars = (
        max(0, (usage.input_tokens or 0) - cached - written) * price.input
        + cached * (price.input if price.cached is None else price.cached)
        + written * (price.input if price.cache_write is None else price.cache_write)
        + (usage.output_tokens or 0) * price.output
    )
    return round(dollars / 1e6, 9)
