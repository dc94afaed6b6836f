"""What an attempt may cost, for a worker that has not made one."""

from dispatch_core import api
from dispatch_flows.ranking.profiles import Profile

_USUAL_INPUT, _USUAL_OUTPUT = 0.1, 0.005  # millions of tokens


def usual_cost(worker: Profile, settings: api.Settings) -> float | None:
    price = api.price_of(worker.model, worker.provider, settings.prices)
    return price.input * _USUAL_INPUT + price.output * _USUAL_OUTPUT if price else None
