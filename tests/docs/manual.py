"""The pages of the manual, and the examples in them."""

import re
import shlex
from dataclasses import dataclass

from harness.machine import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*/*.md"))]
# One line, or more if they end in a backslash or make a here-document.
_COMMAND = r".*<<'EOF'\n(?s:.*?)\nEOF|(?:.*\\\n)*.+"


@dataclass
class Example:
    command: str
    output: str = ""  # what the page shows below it


def blocks(page):
    """The language and the text of each fenced block. A block with a title is a file."""
    found = re.findall(r"^ *```(\w*)(.*)\n((?s:.*?))^ *```", page.read_text(), re.MULTILINE)
    return [("file" if "title=" in rest else language, text) for language, rest, text in found]


def examples(page):
    """What a reader would type, in order. A Python example counts as one command."""
    for language, text in blocks(page):
        if language == "sh":
            yield from (Example(command.strip()) for command in re.findall(_COMMAND, text))
        elif language == "python":
            yield Example(shlex.join(["python", "-c", text]))
        elif language == "console":
            for command, output in re.findall(rf"^\$ ({_COMMAND})\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
                yield Example(command, output)
        else:
            yield from map(Example, re.findall(r"^(?:\$ |(?=dispatch ))(.+)", text, re.MULTILINE))


def commands(page):
    return [example.command.replace("\\\n", " ") for example in examples(page)]


def shows(shown, printed):
    """Whether a page shows this output, but for ids, times and folders. A line of `...` stands for any lines."""
    parts = re.split(r"^\.\.\.\n", _without_what_varies(shown), flags=re.MULTILINE)
    return bool(re.fullmatch(r"(?:.*\n)*".join(map(re.escape, parts)), _without_what_varies(printed)))


def _without_what_varies(text):
    text = re.sub(r"\b\d[0-9a-z]{12}\b", "ID", text)
    text = re.sub(r"\b(\d+m)?\d+(\.\d)?s\b", "TIME", text)
    return re.sub(r"(?<= )/\S*/", "FOLDER/", text)
