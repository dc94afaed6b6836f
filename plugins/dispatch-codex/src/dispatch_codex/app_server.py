"""Asking `codex app-server` one question, outside the sandbox and in the user's own home."""

from typing import Any

from msgspec import json

from dispatch_codex.own_setup import codex_home
from dispatch_core.plugin import Host, Unreachable

APP_SERVER = ("app-server", "--disable", "plugins", "-c", "analytics.enabled=false")


def ask(host: Host, method: str, params: dict[str, Any] | None = None) -> dict[str, Any]:
    requests = (
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "dispatch", "version": "0"}}},
        {"method": "initialized"},
        {"id": 2, "method": method, "params": params},
    )
    with host.login_lock(codex_home(host)):  # any question may make it refresh the login
        reply = host.run(
            [host.executable, *APP_SERVER],
            stdin=json.Encoder().encode_lines(requests).decode(),
            env={name: value for name, value in host.env.items() if name == "CODEX_REFRESH_TOKEN_URL_OVERRIDE"},
            until=lambda output: bool(_answer_in(output)),
        )
    answer = _answer_in(reply.stdout)
    if "result" not in answer:
        said = answer.get("error", {}).get("message") or reply.stderr.strip()
        raise Unreachable(f"`codex app-server` gave no answer: {said or 'it named no reason'}")
    return answer["result"] or {}


def _answer_in(output: str) -> dict[str, Any]:
    messages = (json.decode(line) for line in output.split("\n")[:-1] if line.startswith("{"))
    return next((message for message in messages if message.get("id") == 2), {})
