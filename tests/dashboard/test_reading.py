"""Paging and parsing, whatever is in the files."""

import json
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dispatch_core import api
from dispatch_dashboard.claude import records
from dispatch_dashboard.reading.highlight import highlight
from dispatch_dashboard.reading.pages import read_page
from dispatch_dashboard.reading.patch import Line, read_lines
from dispatch_dashboard.routes.session import diff


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("reading") / "file"


@settings(max_examples=25)
@given(runs=st.lists(st.tuples(st.sampled_from([1, 40, 300]), st.sampled_from([0, 200, 32_700, 70_000])), max_size=4))
def test_pages_in_either_direction_hold_every_event_once(scratch, runs):
    paddings = [padding for count, padding in runs for _ in range(count if padding < 1000 else 2)]
    lines = [
        json.dumps({"type": "assistant", "message": {"content": str(number)}, "padding": " " * padding})
        for number, padding in enumerate(paddings)
    ]
    scratch.write_text("".join(f"\n{line}\n" for line in lines) + '{"type": "unfinish')
    page_at = partial(read_page, partial(api.line_start, scratch), partial(records.read_events, scratch))

    backwards, forwards = [page_at()], [page_at(after=0)]
    while backwards[0].start:
        backwards.insert(0, page_at(before=backwards[0].start))
    while forwards[-1].more:
        forwards.append(page_at(after=forwards[-1].end))
    for pages in (backwards, forwards):
        assert [event.text for page in pages for event in page.events] == list(map(str, range(len(lines))))


_WORDS = st.sampled_from(
    ["type", "user", "assistant", "message", "content", "text", "tool_use", "tool_result", "input"]
)
_JSON = st.recursive(
    st.none() | st.integers() | _WORDS, lambda inner: st.lists(inner) | st.dictionaries(_WORDS, inner), max_leaves=8
)


@given(junk=st.lists(_JSON | st.builds(lambda content: {"type": "user", "message": {"content": content}}, _JSON)))
def test_unknown_records_never_hide_a_known_one(scratch, junk):
    known = {"type": "assistant", "message": {"content": "known"}}
    scratch.write_text("".join(json.dumps(record) + "\n" for record in [*junk, known]))
    assert records.read_events(scratch, 0, 1 << 20)[0][-1].text == "known"


@given(
    texts=st.lists(st.text(st.sampled_from("ab1 \t\r\"'#/*<>\\{}\ufeff"), max_size=20), min_size=1, max_size=5),
    path=st.sampled_from(["a.py", "a.js", "a.html", "a.md", "a.unknown"]),
)
def test_colour_never_changes_the_text(texts, path):
    lines = [Line("added", text, new=number + 1) for number, text in enumerate(texts)]
    highlight(lines, path)
    assert ["".join(piece for _, piece in line.colours) or line.text for line in lines] == texts


def test_each_file_of_a_patch_gets_its_own_lines(inside):
    inside.commit({"link": "was a file\n", "moved": "same\n" * 9, "mode": "x\n", "rule": "-- a\nkept\n"})
    script = """
        ln -sf a.txt link; mv moved 'new name'; chmod +x mode; seq 1000 > long; rm a.txt
        printf 'kept\\ndiff --git a/x b/x\\n++ b' > rule
    """
    name = inside.run(script)["id"]

    def shown(path):
        return [(line.kind, line.text, line.old, line.new) for line in diff(name, path)["lines"] if line.kind != "hunk"]

    assert shown("a.txt") == [("removed", "one", 1, None)]
    assert [text for kind, text, *_ in shown("link") if kind != "note"] == ["was a file", "a.txt"]
    assert [text for _, text, *_ in shown("mode")] == ["old mode 100644", "new mode 100755"]
    assert shown("new name") == []
    assert shown("rule") == [
        ("removed", "-- a", 1, None),
        ("same", "kept", 2, 1),
        ("added", "diff --git a/x b/x", None, 2),
        ("added", "++ b", None, 3),
        ("note", "No newline at end of file", None, None),
    ]
    first = diff(name, "long")
    rest = diff(name, "long", skip=len(first["lines"]))
    assert (first["more"], rest["more"]) == (True, False)
    assert [line.new for line in first["lines"][1:] + rest["lines"]] == list(range(1, 1001))
    with pytest.raises(api.DispatchError):
        read_lines(api.diff(name), 99)
