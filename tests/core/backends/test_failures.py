"""The vendors' own wordings of a failure."""

from datetime import UTC

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dispatch_core.plugin import failure

NOT_REFRESHED = "Your access token could not be refreshed"


@pytest.mark.parametrize(
    ("message", "status", "kind"),
    [
        ("Your workspace is out of credits. Add credits to continue.", None, "limit"),
        ("Your workspace is out of credits. Ask your workspace owner to refill in order to continue.", None, "limit"),
        ("You hit your spend cap set in your workspace. Increase your spend cap to continue.", None, "limit"),
        ("You hit your spend cap set by the owner of your workspace. Ask an owner to increase it.", None, "limit"),
        (f"{NOT_REFRESHED}. Please log out and sign in again.", None, "auth"),
        (f"{NOT_REFRESHED} because your refresh token was already used.", None, "auth"),
        (f"{NOT_REFRESHED} because your refresh token has expired.", None, "auth"),
        (f"{NOT_REFRESHED} because your refresh token was revoked.", None, "auth"),
        (f"{NOT_REFRESHED} because you have since logged out or signed in to another account.", None, "auth"),
        ("Selected model is at capacity. Please try a different model.", None, "network"),
        ("You're out of usage. Switch to Auto, or ask your admin to increase your limit to continue.", None, "limit"),
        ("Key limit exceeded", 403, "billing"),
        ("Key limit exceeded (total limit)", 403, "billing"),
        ("Key limit exceeded (daily limit)", None, "billing"),
        ("EDQUOT: Disk quota exceeded, write", None, "crash"),
        ("Disc quota exceeded", None, "crash"),
        ("Quota exceeded", None, "limit"),
        ("Forbidden", 403, "auth"),
    ],
)
def test_each_wording_has_its_kind_and_no_reset_time(message, status, kind):
    found = failure(message, status)
    assert (found.kind, found.retry_at) == (kind, None)


@given(st.sampled_from(["", "resets ", "try again in "]), st.text("0123456789:-TZ apmdhs(/)Feb") | st.text())
def test_any_words_after_a_429_are_a_limit(cue, rest):
    found = failure(cue + rest, 429)
    assert found.kind == "limit"
    assert found.retry_at is None or found.retry_at.tzinfo == UTC


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("400 request (4427 tokens) exceeds the available context size (4096 tokens), try increasing it", "model"),
        ("This model's maximum context length is 8192 tokens.", "model"),
        ("Prompt is too long", "model"),
        ("gemma:latest does not support tools", "model"),
        ("Could not connect to local model provider at http://127.0.0.1:8080.", "network"),
        ("Unknown context window size. Segmentation fault", "crash"),
        ('{"error": 3}', "crash"),
    ],
)
def test_what_local_servers_and_their_clients_say(message, kind):
    assert (failure(message).kind, failure(message).message) == (kind, message)
