"""When a limit ends, read from the provider's words."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dispatch_core.backends.reset_time import parse_reset_time

NOW = datetime(2027, 1, 2, 12, 0, tzinfo=UTC)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("try again at 2:20 PM.", "2027-01-02T14:20"),
        ("try again at 1:40 AM", "2027-01-03T01:40"),
        ("try again at Jul 23rd, 2027 4:15 AM", "2027-07-23T04:15"),
        ("resets Jan 1, 9am (UTC)", "2028-01-01T09:00"),
        ("resets 2:30pm (Pacific/Auckland)", "2027-01-03T01:30"),
        ("Please wait and try again in 5 days 22 hours 11 minutes", "2027-01-08T10:11"),
        ("Your quota will reset after 3h12m5s.", "2027-01-02T15:12:05"),
        ("Suggested retry after 3600s.", "2027-01-02T13:00"),
        ("Resets at 2027-01-03T00:00:00Z", "2027-01-03T00:00"),
        ("try again in 500ms", "2027-01-02T12:00:00.5"),
        ("exceeded retry limit, last status: 429", None),
        ("resets 2pm (Nowhere/Land)", None),
    ],
)
def test_reset_times(message, expected):
    assert parse_reset_time(message, NOW) == (expected and datetime.fromisoformat(expected).replace(tzinfo=UTC))


@given(
    st.integers(0, 400),
    st.integers(0, 23),
    st.integers(0, 59),
    st.sampled_from(["{}d{}h{}m", "{} days, {} hours and {} min"]),
)
def test_any_span_is_read_back(days, hours, minutes, wording):
    found = parse_reset_time(f"Try again in {wording.format(days, hours, minutes)}.", NOW)
    assert found == NOW + timedelta(days=days, hours=hours, minutes=minutes)
