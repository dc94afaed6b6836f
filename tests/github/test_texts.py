import pytest
from hypothesis import given
from hypothesis import strategies as st

from dispatch_github.git.remotes import project_at
from dispatch_github.writing.body import new_body, updated_body
from dispatch_github.writing.quoting import as_displayed, code, code_block, prose, quoted, without_commands

PIECES = ["\n", "\r", "\u2028", "\x85", "`", "```", "@me", "<!--", "-->", "<!-- /dispatch:change -->", "# x", "![a](b)"]
awkward = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join)


@given(awkward)
def test_no_text_leaves_its_quotation(text):
    assert all(line.startswith(">") for line in quoted(text, 1000).splitlines())


@given(awkward, st.sampled_from([prose, code, code_block]))
def test_no_text_breaks_out_of_its_section(text, write):
    first = new_body("## What\n\n## End", {"change": write(text), "evidence": "old"})
    final = {"change": "new", "evidence": "newer"}
    assert updated_body(first, final) == new_body("## What\n\n## End", final)


def test_a_workers_prose_notifies_nobody_and_loads_nothing():
    assert prose("`a_b` @team ![x](http://x) <img>") == "`a_b` @<span></span>team !\\[x\\](http://x) &lt;img>"


def test_a_hidden_comment_goes_and_one_in_code_stays():
    assert (
        as_displayed("a<!-- b -->c `<!-- d -->`\n```\n<!-- e -->\n```\n<!-- f")
        == "ac `<!-- d -->`\n```\n<!-- e -->\n```\n"
    )


def test_a_message_closes_only_what_the_user_named():
    assert without_commands("Fixes #1, resolves: #12, fix o/r#3", "see to #1") == "Fixes #1, see #12, see o/r#3"


def test_each_section_goes_under_the_heading_that_fits():
    template = "<!--\n# Description\n-->\n## Type of change\n## Description\nSay why.\n## How was it tested?\n## Notes"
    body = new_body(template, {"change": "CHANGE", "evidence": "EVIDENCE"})
    places = [body.index(part) for part in ("Say why.", "CHANGE", "## How", "EVIDENCE", "## Notes")]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("url", "project"),
    [
        ("https://token@GitHub.com/acme/shop.js.git/", "github.com/acme/shop.js"),
        ("git@github.com:acme/shop.git", "github.com/acme/shop"),
        ("ssh://git@ssh.github.com:443/acme/shop", "github.com/acme/shop"),
        ("https://git.example.com/acme/shop", "git.example.com/acme/shop"),
        ("/srv/acme/shop.git", "None"),
        ("srv/acme/shop", "None"),
        ("file:///acme/shop", "None"),
    ],
)
def test_a_remote_names_its_project(url, project):
    assert str(project_at(url)) == project
