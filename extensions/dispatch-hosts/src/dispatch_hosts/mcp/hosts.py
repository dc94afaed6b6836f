"""What differs from host to host: how long a call may take, and how to tell which conversation makes it."""

import json
import os
from contextlib import suppress
from typing import Any

import psutil
from mcp.server import ServerRequestContext

from dispatch_hosts.claude.files import config_folder

Context = ServerRequestContext[Any]

_CLAUDE_CODE = "claude-code"
_PATIENCE = 50  # many hosts give up on a call after a minute
_PATIENCE_BY_HOST = {
    _CLAUDE_CODE: 3600,
    "gemini-cli-mcp-client": 540,  # it gives up after ten minutes
    "opencode": 3600,  # its timeout starts again at each report of progress
}


def patience(context: Context) -> float:
    """Return the seconds for which a call can safely stay open."""
    return _PATIENCE_BY_HOST.get(_name(context), _PATIENCE)


def conversation(context: Context) -> str | None:
    """Return the id of the conversation that makes this call, if the host tells it."""
    if isinstance(thread := dict(context.meta or {}).get("threadId"), str):  # as Codex does
        return thread
    if _name(context) == _CLAUDE_CODE and not os.environ.get("DISPATCH_PARENT"):
        return _claude_conversation()
    return None


def _name(context: Context) -> str:
    host = context.session.client_params
    return host.client_info.name if host else ""


def _claude_conversation() -> str | None:
    """Read the file in which each Claude Code process keeps its present conversation.

    The server outlives `/clear` and `/resume`, so the id in its own environment may be an earlier one.
    """
    for process in psutil.Process().parents():  # a wrapper such as `uvx` may stand in between
        with suppress(OSError, ValueError, LookupError, TypeError):
            return str(json.loads((config_folder() / f"sessions/{process.pid}.json").read_bytes())["sessionId"])
    return None
