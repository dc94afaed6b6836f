"""Seeded properties of the parsers, and of patches."""

import os
import re
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dispatch_core import api
from dispatch_core.backends.failures import failure
from dispatch_core.backends.reset_time import parse_reset_time
from dispatch_core.delivery import checkout
from dispatch_core.delivery.journal import Journal
from dispatch_core.engine.output import LineBuffer
from dispatch_core.engine.patches import PendingPatch
from dispatch_core.settings.load import check_user_file
from dispatch_core.settings.schema import UserFile
from dispatch_core.support.text import exact_line, printable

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


@given(st.lists(st.sampled_from([b"\n", b"\r", b"\xff", b"text", b"the-secret", "é".encode()])), st.integers(1, 9))
def test_lines_and_redaction_do_not_depend_on_how_output_is_cut(parts, size):
    data, buffer = b"".join([*parts, b"end"]), LineBuffer([b"the-secret"], lambda: None)
    pieces = [buffer.feed(data[at : at + size]) for at in range(0, len(data), size)] + [buffer.flush()]
    assert b"".join(pieces) == data.replace(b"the-secret", b"[redacted]") + b"\n"
    assert all(piece.endswith(b"\n") for piece in pieces if piece)


@given(st.text("\x1b\x07\x9b[];0m\r\n\u202e\u200f\U000e0041\udcffx"))
def test_printable_text_cannot_drive_a_terminal_and_loses_nothing(text):
    shown = printable(text)
    assert shown.replace("\r\n", "").replace("\n", "").isprintable()
    assert re.sub("\u2039.*?\u203a", "?", shown) == re.sub(r"\r(?!\n)|[^][;0mx\r\n]", "?", text)
    assert exact_line(text, 10_000).isprintable()


VALUES = st.recursive(
    st.integers() | st.floats() | st.text(max_size=3) | st.booleans(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from([*UserFile.__struct_fields__, "typo"]), VALUES, max_size=2))
def test_any_config_is_accepted_or_refused_by_name(data):
    try:
        assert check_user_file(data, "the file").keys() == {*data, "sections"}
    except api.DispatchError as error:
        assert any(key in str(error) for key in data)


NAMES = st.sampled_from(["a", "a/b", "a/b/c", "sp ace", '"q"', "-x", "t\tab", "new\nline", "é", "\udcff", ":(x)*"])
CONTENT = st.tuples(st.sampled_from(["file", "program", "link"]), st.binary(max_size=12) | st.just(b"x \r\ny\n" * 9))
TREES = st.dictionaries(NAMES, CONTENT, max_size=5)


def lay_out(root, tree):
    for path in root.iterdir():
        if path.name != ".git":
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    for name, (kind, data) in tree.items():
        if not any(other.startswith(f"{name}/") for other in tree):
            (path := root / name).parent.mkdir(parents=True, exist_ok=True)
            if kind == "link":
                path.symlink_to(data.hex() or ".")
            else:
                path.write_bytes(data)
                os.chmod(path, 0o755 if kind == "program" else 0o644)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(TREES, TREES)
def test_any_change_applies_and_is_undone_exactly(inside, before, after):
    repository = api.Repository.find(inside.repo)
    lay_out(inside.repo, after)
    result = repository.snapshot()
    lay_out(inside.repo, before)
    base = repository.snapshot()

    files = PendingPatch(repository.git, base, result, inside.folder / "patch").finish()
    assert bool(files) == (repository.tree(base) != repository.tree(result))
    inside.git("apply", "--allow-empty", "--whitespace=nowarn", inside.folder / "patch")
    assert repository.visible_tree() == repository.tree(result)
    for start, end in ((result, base), (base, result)):
        checkout.land(
            repository, Journal(inside.folder / "journal"), checkout.Request(base=start, result=end, purpose={})
        )
        shutil.rmtree(inside.folder / "journal")
        assert repository.visible_tree() == repository.tree(end)
