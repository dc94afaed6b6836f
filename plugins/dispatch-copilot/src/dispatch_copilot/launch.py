"""Starting `copilot` with a private home, which lends it the user's token and instructions and nothing else."""

import json
import sys
import uuid
from functools import partial
from pathlib import Path

from dispatch_copilot.events import ID_FILE, USAGE_FILE, stored_tokens
from dispatch_copilot.own_setup import UserSettings, copilot_home, provider_key, require_login
from dispatch_core.plugin import (
    About,
    Confinement,
    DispatchError,
    Host,
    Launch,
    Mode,
    Turn,
    hookimpl,
    read_json,
    skill_links,
)

ABOUT = About(
    summary="GitHub's Copilot CLI",
    executable="copilot",
    install="npm install -g @github/copilot",
    key_variables=("COPILOT_GITHUB_TOKEN",),
    account_variables=("COPILOT_HOME", "GH_CONFIG_DIR"),
    provider_of=lambda host: host.address,  # whatever the model
    efforts=("none", "minimal", "low", "medium", "high", "xhigh", "max"),
    wire="chat",
    resumes=True,
    interactive=True,
    takes_mcp_servers=True,
    takes_images=True,
    instruction_files=(
        "AGENTS.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md", ".github/instructions",
        ".github/skills", ".agents/skills", ".claude/skills",
    ),
    reports_tokens=True,
    check_model="gpt-4.1",
)  # fmt: skip

_QUIET = ["--no-auto-update", "--disable-builtin-mcps", "--disable-client-telemetry", "--no-remote-export"]
_PROVIDER_SECRETS = ["COPILOT_PROVIDER_HEADERS", "COPILOT_PROVIDER_*KEY*", "COPILOT_PROVIDER_*TOKEN*"]
# At a terminal, Copilot goes on only in a folder that the user says they trust.
_LOADED_ONCE_TRUSTED = [
    ".mcp.json",
    ".github/{mcp.json,lsp.json,agents,extensions,hooks,copilot/settings*.json}",
    ".claude/settings*.json",
]
_INSTRUCTIONS = ("copilot-instructions.md", "instructions")


@hookimpl
def dispatch_sandbox(mode: Mode, host: Host) -> Confinement:
    # Where there is no keyring, config.json holds the token, beside the folders that Copilot trusts.
    return Confinement(
        flags=["--allow-all", *(["--deny-tool=write"] if mode == "read-only" else [])],
        hidden=[copilot_home(host) / "config.json"],
        hosts=["api.github.com", "*.githubcopilot.com"],
    )


@hookimpl
def dispatch_launch(turn: Turn, host: Host) -> Launch:
    own = read_json(copilot_home(host) / "settings.json", UserSettings)
    model = turn.model or host.env.get("COPILOT_MODEL") or own.model
    servers, env = turn.mcp_json()
    mcp = {name: server | {"tools": ["*"]} for name, server in servers.items()}
    # Copilot names its conversation only in its last line, which a stopped run never prints.
    conversation = turn.resume or str(uuid.uuid4())
    url = host.settings.base_url
    if url:
        env |= _own_provider(host, url, model)
        account, hosts = None, []
    else:
        login = require_login(host)
        env |= login.env
        account, hosts = login.key.source, _enterprise_hosts(host, login.site)
    env |= _private_folders(turn.state) | {"COPILOT_PKG_CACHE_HOME": str(turn.state)}
    compiled_code = _first_start(host)
    settings = {"disableAllHooks": True} | ({"effortLevel": own.effort_level} if own.effort_level else {})
    instructions = {name: copilot_home(host) / name for name in _INSTRUCTIONS}
    skills = skill_links("skills", host.home / ".agents/skills", copilot_home(host) / "skills")
    return Launch(
        argv=[host.executable, *_arguments(turn, model, conversation)],
        stdin=turn.prompt,
        env=env,
        unset=["COPILOT_ALLOW_ALL", *(_PROVIDER_SECRETS if url else ["COPILOT_PROVIDER_*", "COPILOT_OFFLINE"])],
        files={
            "settings.json": json.dumps(settings),
            "mcp-config.json": json.dumps({"mcpServers": mcp}),
            ID_FILE: conversation,
            USAGE_FILE: "",
        },
        seeds=compiled_code,
        links={**instructions, **skills, **_unpacked_versions(host)},
        conversation=conversation if turn.interactive else None,
        project_settings=_LOADED_ONCE_TRUSTED if turn.interactive else [],
        hosts=hosts,
        account=account,
        model=model,
        stored_tokens=partial(stored_tokens, turn.state) if turn.interactive else None,
        billing="metered" if url else "subscription",
    )


def _private_folders(folder: Path) -> dict[str, str]:
    return {"COPILOT_HOME": str(folder), "NODE_COMPILE_CACHE": str(folder / "compiled")}


def _first_start(host: Host) -> dict[str, Path]:
    """Have Copilot unpack its program into the user's cache, and return the code that Node compiled from it."""
    offline = {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": "http://unused.invalid", "COPILOT_MODEL": "-"}
    return host.first_start(
        [host.executable, "--headless", "--stdio", *_QUIET],
        env=lambda folder: _private_folders(folder) | offline,
        keep=["compiled/*/*"],
    )


def _unpacked_versions(host: Host) -> dict[str, Path]:
    """Link the user's unpacked programs, which stay read-only. A worker unpacks any other version for itself."""
    if chosen := host.env.get("COPILOT_PKG_CACHE_HOME") or host.env.get("COPILOT_CACHE_HOME"):
        cache = Path(chosen)
    elif sys.platform == "darwin":
        cache = host.home / "Library/Caches/copilot"
    else:
        cache = Path(host.env.get("XDG_CACHE_HOME") or host.home / ".cache") / "copilot"
    return {str(version.relative_to(cache)): version for version in cache.glob("pkg/*/[0-9]*")}


def _arguments(turn: Turn, model: str | None, conversation: str) -> list[str]:
    argv = [*_QUIET, "-C", str(turn.directory), f"--session-id={conversation}"]
    argv += [f"--model={model}"] if model else []
    argv += [f"--reasoning-effort={turn.effort}"] if turn.effort else []
    if turn.mode == "read-only" and not turn.confined:
        argv += ["--deny-tool=write", "--deny-tool=shell"]
    if not turn.interactive:
        argv += ["--output-format", "json", "--no-ask-user", "--usage-output-file", str(turn.state / USAGE_FILE)]
        argv += [*turn.sandbox_flags, *(f"--attachment={image}" for image in turn.images)]
    return argv


def _enterprise_hosts(host: Host, site: str | None) -> list[str]:
    """An enterprise that keeps its data in one region has hosts of its own."""
    site = (site or host.env.get("COPILOT_GH_HOST") or host.env.get("GH_HOST") or "github.com").split("://")[-1]
    urls = [url for name in ("COPILOT_API_URL", "COPILOT_DEBUG_GITHUB_API_URL") if (url := host.env.get(name))]
    return urls if site == "github.com" else [site, f"*.{site}", *urls]


def _own_provider(host: Host, url: str, model: str | None) -> dict[str, str]:
    if not model:
        raise DispatchError("With a base_url, copilot needs a model. Name one, as in `copilot:MODEL`.")
    key = provider_key(host)
    return {"COPILOT_PROVIDER_BASE_URL": url} | ({"COPILOT_PROVIDER_API_KEY": key} if key else {})
