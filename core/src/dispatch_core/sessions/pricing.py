"""What tokens cost."""

import time
from contextlib import suppress

import msgspec

from dispatch_core.sessions.record import Usage
from dispatch_core.settings.schema import Price
from dispatch_core.support import places
from dispatch_core.support.entry_points import installation_stamp
from dispatch_core.support.files import write_atomically

# The list's prices change at midnight in UTC, and its off-peak rates on the half hour.
_DAY, _HALF_HOUR = 86400, 1800


class _Listing(msgspec.Struct):
    price: Price | None
    since: float
    seconds: int

    @property
    def is_current(self) -> bool:
        return time.time() // self.seconds == self.since // self.seconds


def price_of(model: str | None, provider: str | None, own_prices: dict[str, Price]) -> Price | None:
    """The user's price for the model, or the listed one."""
    if not model or model in own_prices:
        return own_prices.get(model or "")
    return _remembered(model.removeprefix(f"{provider}/"), provider)


def _remembered(model: str, provider: str | None) -> Price | None:
    """Look a price up only when it may have changed, since loading the list takes longer than a short task."""
    known: dict[str, _Listing] = {}
    with suppress(OSError, msgspec.DecodeError):
        known = msgspec.json.decode((places.state() / "memo/prices").read_bytes(), type=dict[str, _Listing])
    known = {name: listing for name, listing in known.items() if listing.is_current}
    name = ascii((provider, model, installation_stamp()))  # an upgrade may bring a newer list
    if name not in known:
        known[name] = _listed(model, provider)
        with suppress(OSError):
            write_atomically(places.state_folder("memo") / "prices", msgspec.json.encode(known))
    return known[name].price


def _listed(model: str, provider: str | None) -> _Listing:
    """Rates for short requests: CLIs report sums, from which long-context tiers cannot be told."""
    from genai_prices import calc_price, types

    def priced(**tokens: int) -> types.PriceCalculation:
        return calc_price(types.Usage(**tokens), model, provider_id=provider)

    def rate(**tokens: int) -> float:
        return float(priced(**tokens).total_price) * 1000

    now = time.time()
    try:
        cached = rate(input_tokens=1000, cache_read_tokens=1000)
        cache_write = rate(input_tokens=1000, cache_write_tokens=1000)
        price = Price(rate(input_tokens=1000), rate(output_tokens=1000), cached, cache_write)
    except (LookupError, ValueError):
        return _Listing(None, now, _DAY)
    rates = priced().model.prices
    if isinstance(rates, list) and any(isinstance(each.constraint, types.TimeOfDateConstraint) for each in rates):
        return _Listing(price, now, _HALF_HOUR)
    return _Listing(price, now, _DAY)


def cost(usage: Usage, price: Price) -> float:
    cached, written = usage.cached_tokens or 0, usage.cache_write_tokens or 0
    dollars = (
        max(0, (usage.input_tokens or 0) - cached - written) * price.input
        + cached * (price.input if price.cached is None else price.cached)
        + written * (price.input if price.cache_write is None else price.cache_write)
        + (usage.output_tokens or 0) * price.output
    )
    return round(dollars / 1e6, 9)
