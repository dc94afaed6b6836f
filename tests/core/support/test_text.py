"""Text that is safe to print."""

import re

from hypothesis import given
from hypothesis import strategies as st

from dispatch_core.support.text import exact_line, printable


@given(st.text("\x1b\x07\x9b[];0m\r\n\u202e\u200f\U000e0041\udcffx"))
def test_printable_text_cannot_drive_a_terminal_and_loses_nothing(text):
    shown = printable(text)
    assert shown.replace("\r\n", "").replace("\n", "").isprintable()
    assert re.sub("\u2039.*?\u203a", "?", shown) == re.sub(r"\r(?!\n)|[^][;0mx\r\n]", "?", text)
    assert exact_line(text, 10_000).isprintable()
