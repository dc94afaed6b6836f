"""Keeping text as text: other people's in a prompt, and a worker's on GitHub."""

import re

from dispatch_core import command

_CODE_OR_COMMENT = re.compile(r"(^ {0,3}(`{3,}|~{3,})[^\n`]*\n.*?^ {0,3}\2|`[^`\n]+`)|<!--.*?(?:-->|\Z)", re.M | re.S)
_SPECIAL = re.compile(r"(?P<span>(?<!`)`[^`\n<@\[|]+`(?!`))|[\\`\[\]~&<]|@(?=\w)|^#(?=#*\s)|^[=-](?=[=-]*\s*$)", re.M)
_REFERENCE = r"(?:[\w.-]+/[\w.-]+)?#\d+|GH-\d+|https?://\S+/issues/\d+"
_CLOSING = re.compile(rf"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)[\s:]+({_REFERENCE})", re.IGNORECASE)
_SKIPPING_CI = re.compile(r"\[((?:skip|no) ci|ci skip|skip actions|actions skip)]|^(skip-checks):", re.I | re.M)


def quoted(text: str, most: int) -> str:
    """Begin every line with `> `, so that nothing in the text can end the quotation."""
    lines = command.clip(command.printable(text.strip()), most).splitlines()
    return "\n".join(f"> {line}".rstrip() for line in lines) or ">"


def as_displayed(markdown: str) -> str:
    """Drop HTML comments. GitHub hides them, so whoever chose the issue has not read them."""
    return _CODE_OR_COMMENT.sub(lambda found: found[1] or "", markdown.replace("\r\n", "\n"))


def without_commands(message: str, users_words: str) -> str:
    """Keep a worker's commit message from skipping CI, or from closing an issue that the user did not name."""
    named = set(re.findall(_REFERENCE, users_words))
    message = _SKIPPING_CI.sub(lambda found: found[1] or found[2], message)
    return _CLOSING.sub(lambda found: found[0] if found[1] in named else f"see {found[1]}", message)


def prose(text: str) -> str:
    """Return Markdown that shows the text, and that can hide nothing, load nothing and notify nobody."""
    return _SPECIAL.sub(_escaped, command.printable(text))


def _escaped(found: re.Match[str]) -> str:
    if found["span"]:
        return found[0]
    return {"&": "&amp;", "<": "&lt;", "@": "@<span></span>"}.get(found[0], f"\\{found[0]}")


def code(text: str) -> str:
    """Return the text as a code span."""
    line = command.exact_line(text, 200).replace("<!--", "<! --")
    fence = _longer_than_any_in(line, 1)
    return f"{fence} {line} {fence}" if "`" in line else f"`{line}`"


def code_block(text: str) -> str:
    text = (
        command.printable(text).replace("<!-- dispatch", "<!--  dispatch").replace("<!-- /dispatch", "<!--  /dispatch")
    )
    fence = _longer_than_any_in(text, 3)
    return f"{fence}text\n{text}\n{fence}"


def _longer_than_any_in(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
