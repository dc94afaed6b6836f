"""The configuration that a worker gets, which holds one provider and nothing else of the user's."""

import json
import re
from typing import Any

from dispatch_core.plugin import DispatchError, Host, McpServer, Turn
from dispatch_opencode.account import list_models
from dispatch_opencode.providers import OPENROUTER, Provider


def worker_config(turn: Turn, host: Host, provider: Provider, model: str) -> dict[str, Any]:
    full_name = f"{provider.name}/{model}"
    return {
        "model": full_name,
        "small_model": full_name,
        "enabled_providers": [provider.name],
        "provider": {provider.name: _provider_section(provider, model, turn, host)},
        "agent": {"build": {"model": full_name, "variant": turn.effort}} if turn.effort else {},
        "instructions": _instructions(turn),
        "permission": dict.fromkeys(_denied_tools(turn), "deny"),
        "mcp": {label: _mcp_section(server) for label, server in turn.mcp_servers.items()},
        "share": "disabled",
        "snapshot": False,
    }


def _provider_section(provider: Provider, model: str, turn: Turn, host: Host) -> dict[str, Any]:
    section, effort = provider.section, turn.effort
    options = {"baseURL": provider.url, "apiKey": provider.key and provider.key.value}
    if host.settings.base_url and not provider.key:
        options["apiKey"] = "dispatch-has-no-key"  # or it would take the provider's variable, if pass_env lists that
    section["options"] |= {name: value for name, value in options.items() if value}
    if provider.url or provider.name == OPENROUTER:
        # These serve models that OpenCode's catalogue lacks, and it takes only those that are described.
        described = section.setdefault("models", {}).setdefault(model, {})
        if turn.images:  # or OpenCode would take the model for one that reads only text
            described.setdefault("modalities", {"input": ["text", "image"], "output": ["text"]})
        if effort:
            asked = {"reasoning": {"effort": effort}} if provider.name == OPENROUTER else {"reasoningEffort": effort}
            described.setdefault("variants", {}).setdefault(effort, asked)
    elif effort and effort not in (known := _variants(host, provider, model)):
        # OpenCode would ignore it without a word.
        offer = f"Choose from: {', '.join(known)}." if known else "Leave out --effort."
        raise DispatchError(f"{provider.name}/{model} has no effort '{effort}'. {offer}")
    return section


def _variants(host: Host, provider: Provider, model: str) -> list[str]:
    listing = list_models(host, provider, provider.name, "--verbose")
    found = re.search(rf"(?ms)^{re.escape(f'{provider.name}/{model}')}\n(\{{.*?^\}})", listing)
    return list(json.loads(found[1]).get("variants", {})) if found else []


def _denied_tools(turn: Turn) -> list[str]:
    if turn.mode != "read-only":
        return []
    return ["edit"] if turn.confined else ["edit", "bash", "task"]


def _instructions(turn: Turn) -> list[str]:
    """Shutting out the repository's opencode.json shuts out these too, so name them as OpenCode would find them."""
    for name in ("AGENTS.md", "CLAUDE.md"):
        if found := [str(path / name) for path in reversed(turn.folders()) if (path / name).is_file()]:
            return found
    return []


def _mcp_section(server: McpServer) -> dict[str, object]:
    if server.url:
        return {"type": "remote", "url": server.url}
    return {"type": "local", "command": [server.command, *server.args], "environment": server.env}
