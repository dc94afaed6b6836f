"""What a worker gets of a login file."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dispatch_core.backends.login_copies import copy_of
from dispatch_core.plugin import LoginEntry

LOGINS = st.recursive(
    st.builds(
        lambda refresh, access: {refresh: "long-lived", access: "short-lived", "expires": 1},
        st.sampled_from(["refresh", "refresh_token", "refreshToken", "Refresh-Token"]),
        st.sampled_from(["access", "access_token", "accessToken", "key"]),
    ),
    lambda inner: st.lists(inner, min_size=1, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner, min_size=1),
    max_leaves=4,
)


@given(LOGINS, st.sampled_from(["utf-8", "utf-8-sig"]))
def test_only_the_refresh_tokens_are_withheld_at_any_depth(login, encoding):
    text = json.dumps(login)
    copy = copy_of(text.encode(encoding), None)
    assert json.loads(copy.content) == json.loads(text.replace("long-lived", "withheld-by-dispatch"))
    assert set(copy.secrets) == {"short-lived"}


def test_one_token_in_both_fields_is_kept_and_other_entries_are_not():
    copy = copy_of(b'{"a": {"refresh": "one", "access": "one"}, "b": {"key": "two"}}', LoginEntry(Path(), "a"))
    assert json.loads(copy.content) == {"a": {"refresh": "one", "access": "one"}}


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b'{"b": 1}', b"\xff", b"[" * 100_000], ids=range(6))
def test_a_file_without_the_entry_lends_nothing(content):
    assert copy_of(content, LoginEntry(Path(), "a")) is None


def test_a_file_of_another_form_is_copied_whole_and_its_tokens_are_secrets():
    copy = copy_of(content := b"user: ada\ntoken: abcdefghij0123456789-x\n", None)
    assert (copy.content, copy.secrets) == (content, ["abcdefghij0123456789-x"])
