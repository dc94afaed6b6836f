"""The vendors' own wordings of a failure."""

import pytest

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
