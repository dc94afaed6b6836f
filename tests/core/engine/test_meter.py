import pytest

from dispatch_core.engine.worker.meter import Meter
from dispatch_core.plugin import Launch, Tokens
from dispatch_core.sessions import pricing
from dispatch_core.sessions.record import Usage


@pytest.fixture
def priced(inside):
    inside.configure("[prices]\nlarge = {input = 10e6, output = 0}\nsmall = {input = 1e6, output = 0}\n")


def reading(meter):
    meter.read_stored()
    usage = meter.reading("large", complete=True)
    return usage.input_tokens, usage.cost_usd, usage.partial


def test_each_model_has_its_own_price_and_a_total_replaces_the_calls_before_it(priced):
    meter = Meter(Launch(argv=[]), Usage())
    meter.add(Tokens(1))
    meter.add(Tokens(1, model="small"))
    assert reading(meter) == (2, 11, False)
    meter.add(Tokens(2, covers="turn"))
    meter.add(Tokens(3, model="small"))
    assert reading(meter) == (5, 23, False)
    meter.add(Tokens(1, model="one-with-no-price"))
    assert reading(meter) == (6, 23, True)


def test_only_what_was_stored_during_the_turn_counts_and_a_state_that_cannot_be_read_makes_it_partial(priced):
    stored = [4]
    launch = Launch(argv=[], stored_tokens=lambda: [Tokens(int(count), model="small") for count in stored])
    meter = Meter(launch, Usage(input_tokens=4 + 5))
    meter.add(Tokens(5 + 1, covers="conversation"))
    stored.append(2)
    assert reading(meter) == (3, 12, False)
    stored.append("damaged")
    assert reading(meter) == (3, 12, True)


def test_the_price_list_is_loaded_only_when_a_price_may_have_changed(inside, monkeypatch):
    steady, off_peak = ("gpt-4.1", "openai"), ("deepseek-v4-pro", "deepseek")
    monkeypatch.setattr(pricing.time, "time", lambda: 0)
    prices = {model: pricing.price_of(*model, {}) for model in (steady, off_peak)}
    assert prices[steady].input == 2

    looked_up, listed = [], pricing._listed
    monkeypatch.setattr(pricing, "_listed", lambda *model: looked_up.append(model) or listed(*model))
    for now, expected in ((1799, []), (1800, [off_peak]), (86400, [off_peak, steady, off_peak])):
        monkeypatch.setattr(pricing.time, "time", lambda now=now: now)
        assert all(pricing.price_of(*model, {}) for model in prices)
        assert looked_up == expected
