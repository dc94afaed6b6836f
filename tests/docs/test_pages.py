"""The pages agree with the product and with each other."""

import re
import runpy
import shlex

import click

from dispatch_core.cli.group import dispatch
from dispatch_core.sessions.record import EXIT_CODES, Record
from harness.machine import ROOT

from .manual import PAGES, commands


def test_the_command_reference_is_current():
    writer = runpy.run_path(str(ROOT / "docs/write_commands.py"))
    assert writer["PAGE"].read_text() == writer["page"](), "run python docs/write_commands.py"


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.+)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link into this repository."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    return [((page.parent / (path or page.name)).resolve(), anchor) for path, anchor in found]


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in [*PAGES, ROOT / "CHANGELOG.md"]
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []
    assert set(PAGES[1:]) - {target for target, _ in links(PAGES[0])} == set()


def test_every_command_line_in_the_manual_names_real_commands_and_options():
    """This also reaches the examples that cannot be run."""
    lines = [line for page in PAGES for line in commands(page) if line.startswith("dispatch ")]
    calls = [shlex.split(part, comments=True) for line in lines for part in line.split("&& ")]
    assert len(calls) > 20
    for _, *words in filter(lambda call: call[0] == "dispatch", calls):
        command, context = dispatch, click.Context(dispatch)
        if words and " " in words[0]:  # a task
            words.insert(0, "run")
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.get_command(context, words.pop(0))
        assert command, words
        if command.context_settings.get("ignore_unknown_options"):
            continue  # it hands them on to another command
        known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)} | {"--help"}
        assert {word.partition("=")[0] for word in words if re.fullmatch(r"--\w[\w=-]*", word)} <= known


def test_every_outcome_and_field_is_described():
    text = (ROOT / "docs/reference/verdicts.md").read_text()
    assert all(f"| `{outcome}` | {code} |" in text for outcome, code in EXIT_CODES.items())
    assert [field for field in Record.__struct_fields__ if not re.search(rf"`{field}\b", text)] == []
