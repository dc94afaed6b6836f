"""The pages of the manual, and the examples in them."""

import re
import shlex

from harness.machine import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*/*.md"))]


def blocks(page):
    """The language and the text of each fenced block."""
    return re.findall(r"^ *```(\w*).*\n((?s:.*?))^ *```", page.read_text(), re.MULTILINE)


def commands(page):
    """What a reader would type, in order. A Python example counts as one command."""
    for language, text in blocks(page):
        if language == "sh":
            yield from filter(None, map(str.strip, text.replace("\\\n", " ").splitlines()))
        elif language == "python":
            yield shlex.join(["python", "-c", text])
        else:
            yield from re.findall(r"^(?:\$ |(?=dispatch ))(.+)", text, re.MULTILINE)
