"""The prompts, which are the text files in `templates/`."""

import os
from pathlib import Path
from string import Template

from dispatch_core import command

_MOST_QUOTED = 40_000


def prompt(name: str, **values: object) -> str:
    template = (Path(__file__).with_name("templates") / f"{name}.md").read_text(encoding="utf-8")
    return Template(template).substitute(values).strip()


def quoted(text: str | None) -> str:
    """Put a model's text between marks that it could not have guessed, so that it cannot pass for instructions."""
    mark = f"quoted-{os.urandom(4).hex()}"
    body = command.clip(text or "(nothing)", _MOST_QUOTED).replace("\0", "")
    return f"<{mark}>\n{body}\n</{mark}>"


def paragraphs(*texts: str | None) -> str:
    return "\n\n".join(text.strip() for text in texts if text and text.strip())
