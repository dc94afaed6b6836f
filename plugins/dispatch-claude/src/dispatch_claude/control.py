"""Asking `claude` one question that starts no conversation, outside the sandbox and in the user's own home."""

import json
from typing import Any

from dispatch_claude.places import claude_home
from dispatch_core.plugin import Host, Unreachable

# The setting that workers get would stop the request for the plan's usage too.
NO_TELEMETRY = {"DISABLE_AUTOUPDATER": "1", "DISABLE_TELEMETRY": "1"}
# These would send the login to a gateway or a cloud.
_OTHER_PROVIDERS = ("ANTHROPIC_*", "CLAUDE_CODE_USE_*")


def ask(host: Host, subject: str, env: dict[str, str]) -> dict[str, Any]:
    """Claude Code is left to end by itself, as it may have refreshed the login and must save it."""
    argv = [host.executable, "-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json"]
    argv += ["--setting-sources=", "--strict-mcp-config", "--no-session-persistence"]
    request = {"type": "control_request", "request_id": "1", "request": {"subtype": subject}}
    with host.login_lock(claude_home(host)):
        reply = host.run(argv, stdin=json.dumps(request) + "\n", env=env, unset=_OTHER_PROVIDERS)
    messages = (json.loads(line) for line in reply.stdout.split("\n")[:-1] if line.startswith("{"))
    answers = (message["response"] for message in messages if message.get("type") == "control_response")
    answer: dict[str, Any] = next(answers, {})
    if answer.get("subtype") != "success":
        raise Unreachable(f"claude did not answer: {answer.get('error') or reply.stderr.strip() or 'no reason given'}")
    return dict(answer["response"])
