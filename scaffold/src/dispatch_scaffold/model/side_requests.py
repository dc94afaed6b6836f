"""Recognise the model calls that a CLI makes for its own purposes, and answer them harmlessly."""

import json
import re

from dispatch_scaffold.model.request import Request
from dispatch_scaffold.model.schemas import example_of
from dispatch_scaffold.model.steps import Say

# Having no tools is not enough to tell: aider's real turns have none either.
_HOUSEKEEPING = re.compile(r"title generator|generate a .{0,40}\btitle|generates .{0,40}commit messages", re.IGNORECASE)


def side_answer(request: Request) -> Say | None:
    """Return None for a real turn, which the script must answer."""
    if request.tools:
        return None
    config = request.body.get("generationConfig") or {}
    if schema := config.get("responseJsonSchema") or config.get("responseSchema"):
        # Gemini routes between models this way, and retries at length until the answer parses.
        return Say(json.dumps(example_of(schema)))
    if _HOUSEKEEPING.search(request.text_from("system")):
        return Say("Scripted session")
    return None
