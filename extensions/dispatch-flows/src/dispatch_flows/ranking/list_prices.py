"""What an attempt may cost, for a worker that has not made one."""

import time
from contextlib import suppress

import msgspec

from dispatch_core import api
from dispatch_flows.ranking.profiles import Profile

_USUAL_INPUT, _USUAL_OUTPUT = 0.1, 0.005  # millions of tokens
_DAY = 86400


def usual_cost(worker: Profile, settings: api.Settings) -> float | None:
    if not worker.model:
        return None
    price = settings.prices.get(worker.model) or _list_price(worker.model, worker.provider)
    return price.input * _USUAL_INPUT + price.output * _USUAL_OUTPUT if price else None


def _list_price(model: str, provider: str | None) -> api.Price | None:
    """Look a price up once a day, since loading the list takes longer than all the rest of ranking."""
    path, key = api.extension_folder("flows") / "list-prices.json", f"{provider}/{model}"
    known: dict[str, tuple[float, api.Price | None]] = {}
    with suppress(OSError, msgspec.DecodeError):
        known = msgspec.json.decode(path.read_bytes(), type=dict[str, tuple[float, api.Price | None]])
    if key not in known or abs(time.time() - known[key][0]) > _DAY:
        known[key] = (time.time(), api.price_of(model, provider, {}))
        with suppress(OSError):
            api.write_atomically(path, msgspec.json.encode(known))
    return known[key][1]
