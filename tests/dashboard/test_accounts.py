"""Usage and settings, in a real browser."""

import re
import tomllib
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from dispatch_scaffold.isolation import DUMMY_KEY
from harness.machine import event

METERED_BACKEND = """
from datetime import UTC, datetime, timedelta
from dispatch_core.plugin import Balance, Money, Window, hookimpl
from standin_backend import ABOUT, dispatch_launch

@hookimpl
def dispatch_balance():
    reset = datetime.now(UTC) + timedelta(hours=2.5)
    return Balance(money=[Money("Credit", 12.5)], windows=[Window("5 hours", 80, reset)])
"""


@pytest.fixture
def noon(machine):
    """A time zone in which the day does not change during the test."""
    machine.env["TZ"] = f"UTC{datetime.now(UTC).hour - 12:+}"


@pytest.fixture
def metered(machine):
    files = {
        "metered.py": METERED_BACKEND,
        "metered-0.dist-info/METADATA": "Name: metered\nVersion: 0\n",
        "metered-0.dist-info/entry_points.txt": "[dispatch.backends]\nmetered = metered\n",
    }
    machine.write(files, machine.folder / "site")
    machine.env["PYTHONPATH"] += f":{machine.folder / 'site'}"


def test_usage_is_charted_by_day_and_backend_with_pass_rates_and_balances(machine, noon, metered, dashboard, page):
    machine.run(event("usage", input_tokens=3000, output_tokens=500) + "date > b", "--verify", "ls b", "--model", "m")
    page.goto(f"{dashboard.url}#/usage")
    tokens = page.get_by_role("region", name="Tokens by day").get_by_role("img")
    expect(tokens).to_have_accessible_name(re.compile(r": sh 3\.5k$"))
    expect(page.get_by_role("region", name="Cost by day")).to_contain_text("None reported")

    machine.run("date > b", "--verify", "false", "--model", "m")
    machine.json("run", "sh2", event("usage", input_tokens=90, output_tokens=10))
    expect(tokens).to_have_accessible_name(re.compile(r": sh 3\.5k, sh2 100$"))
    expect(page.get_by_role("row", name="sh:m")).to_contain_text("50% of 2")
    totals = page.get_by_role("region", name="Totals by backend").get_by_role("row")
    expect(totals.nth(1).get_by_role("cell")).to_have_text(["sh", "2", "3k", "\u2013", "500", "\u2013"])
    expect(totals.nth(2).get_by_role("cell")).to_have_text(["sh2", "1", "90", "\u2013", "10", "\u2013"])
    expect(page.get_by_text("1 session reported no tokens.")).to_be_visible()
    balances = page.get_by_role("region", name="Balances")
    expect(balances).to_contain_text(re.compile(r"Credit\$12\.50.*5 hours80% usedResets in 2h"))


def test_a_key_can_be_stored_but_never_read_and_a_model_chosen(machine, dashboard, page):
    machine.configure("# mine\nretries = 1\n")
    page.goto(f"{dashboard.url}#/settings")
    card = page.get_by_role("region", name="sh", exact=True)
    expect(page.get_by_role("region", name="cursor")).to_contain_text("not installed")
    expect(page.get_by_role("region", name="demo")).to_have_count(0)

    card.get_by_label("Key", exact=True).fill("two words")
    page.keyboard.press("Enter")
    expect(card.get_by_role("alert")).to_contain_text("not an API key")
    card.get_by_label("Key", exact=True).fill(DUMMY_KEY)
    page.keyboard.press("Enter")
    expect(card).to_contain_text("Saved.")
    expect(card.get_by_label("Key", exact=True)).to_have_value("")
    page.reload()
    expect(card).to_contain_text(f"A key is stored in {machine.state}")
    has_key = f'test "$STANDIN_API_KEY" = {DUMMY_KEY} && echo yes || echo no'
    assert machine.run(has_key)["answer"] == "yes"
    replies = [dashboard.get(route) for route in ("backends", "backends/sh/login", "backends/sh/key-status")]
    assert DUMMY_KEY not in page.content() + str(replies)

    card.get_by_label("Model", exact=True).fill("4.5")
    page.keyboard.press("Enter")
    expect(card).to_contain_text("Saved.")
    config = tomllib.loads((machine.state / "config.toml").read_text())
    assert config == {"retries": 1, "backends": {"sh": {"model": "4.5"}}}

    card.get_by_label("Remove key").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(card).to_contain_text("Removed.")
    expect(card).not_to_contain_text("A key is stored")
    assert machine.run(has_key)["answer"] == "no"
