"""`{a,b}` means the same in every glob."""

from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dispatch_core import api
from dispatch_core.sandbox.environment import without_credentials
from dispatch_core.toolchain.files import Patterns

words = st.text("ab/*.", min_size=1, max_size=3).filter(lambda word: ".." not in word)


@given(words, st.lists(words, min_size=2, max_size=3), words, st.text("ab/.", max_size=6))
def test_braces_match_what_any_alternative_matches(head, choices, tail, name):
    expected = any(fnmatchcase(name, head + choice + tail) for choice in choices)
    assert api.matches_any(name, [f"{head}{{{','.join(choices)}}}{tail}"]) == expected


def test_braces_nest_can_be_escaped_and_are_limited():
    assert api.expand_braces(["{a,b/{c,d}}.py"]) == ["a.py", "b/c.py", "b/d.py"]
    literal = ["{{name}}/x", r"a\{1,2\}", "a{b"]
    assert api.expand_braces(literal) == literal
    with pytest.raises(api.DispatchError, match="more than 1,000 alternatives"):
        api.expand_braces(["{a,b}" * 40])


def test_toolchains_and_variables_take_them():
    assert Patterns(["*.test.{js,ts}"]).match("src/a.test.ts")
    variables = dict.fromkeys(("A_TOKEN", "B_TOKEN", "C_TOKEN"), "secret")
    assert list(without_credentials(variables, ["{A,B}_TOKEN"])) == ["A_TOKEN", "B_TOKEN"]


def test_only_protect_and_diff_take_them(inside):
    inside.commit({".dispatch.toml": 'protect = ["gate.{sh,py}"]', "gate.sh": "false"})
    script = "mkdir src; touch src/a.py b.js c.txt; echo true > gate.sh"
    outside = api.run(api.Task("sh", script, only=["*.{py,js,sh}"]))
    assert (outside.outcome, outside.flagged) == ("out_of_scope", ["c.txt"])
    patch = inside.dispatch("diff", outside.id, "--", "{b.js,src}").stdout
    assert [line.split()[-1] for line in patch.splitlines() if line.startswith("diff")] == ["b/b.js", "b/src/a.py"]

    edited = api.run(api.Task("sh", "echo true > gate.sh", verify=["name=gat; sh ${name}e.sh"]))
    assert (edited.outcome, edited.flagged) == ("checks_changed", ["gate.sh"])
    for pattern in ("{src,../other}", "{,}", r"src\{a,b}"):
        with pytest.raises(api.DispatchError, match="The pattern"):
            api.start(api.Task("sh", "true", only=[pattern]))
