"""The manual and the commands' help keep to the glossary's words."""

import re
import runpy

import click
import pytest

from dispatch_core.cli.group import dispatch
from harness.machine import ROOT

from .manual import PAGES

GLOSSARY = ROOT / "docs/reference/glossary.md"
RULED_OUT = [
    word
    for cell in re.findall(r"^\| \*\*.* \| (\w[\w ,]*) \|$", GLOSSARY.read_text(), re.M)
    for word in cell.split(", ")
]
OTHER_THINGS = r"(linked|git) worktree"


def ruled_out_in(text):
    words = re.sub(OTHER_THINGS, "", " ".join(re.sub(r"`[^`\n]+`", "CODE", text).split()))
    found = re.finditer(rf"(?i)\b(?:{'|'.join(RULED_OUT)})s?\b", words)
    return [words[max(0, match.start() - 30) : match.end() + 30] for match in found]


@pytest.mark.parametrize("page", [page for page in PAGES if page != GLOSSARY], ids=lambda page: page.name)
def test_a_page_uses_no_word_that_the_glossary_rules_out(page):
    assert ruled_out_in(page.read_text()) == []


def test_nor_does_any_commands_help():
    top = click.Context(dispatch, info_name="dispatch")
    contexts = [top, *runpy.run_path(str(ROOT / "docs/write_commands.py"))["commands_below"](dispatch, top)]
    assert len(contexts) > 50
    assert ruled_out_in("\n".join(context.get_help() for context in contexts)) == []


def test_such_a_word_is_found_across_lines_but_not_in_code():
    assert ruled_out_in("It edits a Private\n copy.")
    assert not ruled_out_in("`.worktreeinclude` and `git worktree add` make a linked worktree.")
