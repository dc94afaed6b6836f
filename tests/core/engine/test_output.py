"""Cutting output into lines, with secrets redacted."""

from hypothesis import given
from hypothesis import strategies as st

from dispatch_core.engine.commands.output import LineBuffer


@given(st.lists(st.sampled_from([b"\n", b"\r", b"\xff", b"text", b"the-secret", "é".encode()])), st.integers(1, 9))
def test_lines_and_redaction_do_not_depend_on_how_output_is_cut(parts, size):
    data, buffer = b"".join([*parts, b"end"]), LineBuffer([b"the-secret"], lambda: None)
    pieces = [buffer.feed(data[at : at + size]) for at in range(0, len(data), size)] + [buffer.flush()]
    assert b"".join(pieces) == data.replace(b"the-secret", b"[redacted]") + b"\n"
    assert all(piece.endswith(b"\n") for piece in pieces if piece)
