"""Starting `codex` with a private home, which gives it the user's access token, model and instructions."""

import shlex
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from dispatch_codex.app_server import APP_SERVER
from dispatch_codex.catalogue import successors
from dispatch_codex.own_setup import codex_home, own_config, own_variables
from dispatch_codex.provider import choose_provider, provider_hosts
from dispatch_codex.rollout import Conversation, logs_in, provider_so_far, stored_tokens
from dispatch_core.plugin import (
    About,
    Confinement,
    DispatchError,
    Host,
    Launch,
    Turn,
    connection_variables,
    hookimpl,
    skill_links,
)

ABOUT = About(
    summary="OpenAI's Codex CLI",
    executable="codex",
    install="npm install -g @openai/codex",
    key_variables=("CODEX_API_KEY", "OPENAI_API_KEY"),
    api_hosts=("api.openai.com",),
    account_variables=("CODEX_HOME",),
    family="openai",
    efforts=("minimal", "low", "medium", "high", "xhigh", "max", "ultra"),
    wire="responses",
    resumes=True,
    interactive=True,
    takes_mcp_servers=True,
    takes_images=True,
    instruction_files=("AGENTS.md", "AGENTS.override.md", ".agents/skills", ".codex/skills"),
    reports_tokens=True,
    check_model="gpt-5.5",
)

_HOSTS = ["api.openai.com", "chatgpt.com"]
_TELEMETRY = ["ab.chatgpt.com"]
_PROMPT_LIMIT = 1_048_576  # characters
_INHERITED = (
    "model", "model_reasoning_effort", "model_reasoning_summary", "model_verbosity", "model_context_window",
    "service_tier", "web_search", "developer_instructions", "project_doc_fallback_filenames", "project_doc_max_bytes",
    "chatgpt_base_url", "notice",
)  # fmt: skip
_FEATURES_OFF = (
    "plugins", "hooks", "apps",
    "shell_snapshot",  # it would save the environment, key included
    "unbounded_connection_retries",
)  # fmt: skip


@hookimpl
def dispatch_sandbox(host: Host) -> Confinement:
    # Codex's own sandbox cannot start under Landlock, where every command then fails silently.
    home = codex_home(host)
    # A config can hold a provider's key, or a server's.
    hidden = [home / "auth.json", home / ".env", home / "config.toml", *home.glob("*.config.toml")]
    return Confinement(flags=["-s", "danger-full-access"], hidden=hidden, hosts=_HOSTS, telemetry=_TELEMETRY)


@hookimpl
def dispatch_launch(turn: Turn, host: Host) -> Launch:
    if len(turn.prompt) > _PROMPT_LIMIT:
        raise DispatchError(f"codex takes at most {_PROMPT_LIMIT:,} characters. Name files instead of pasting them.")
    own = own_config(host)
    provider = choose_provider(host, own, provider_so_far(turn.state))
    servers, server_secrets = turn.mcp_json()
    secrets = provider.env | server_secrets
    chosen = {"model": turn.model or _earlier_model(turn), "model_reasoning_effort": turn.effort}
    config = {
        **{name: own[name] for name in _INHERITED if name in own},
        **{name: value for name, value in chosen.items() if value},
        **provider.config,
        "approval_policy": "never",
        "allow_login_shell": False,  # the system's profile would replace PATH, and with it the project's tools
        "check_for_update_on_startup": False,
        "analytics": {"enabled": False},
        "features": dict.fromkeys(_FEATURES_OFF, False),
        "shell_environment_policy": {"exclude": list(secrets)},
        "mcp_servers": {name: _mcp_table(server) for name, server in servers.items()},
    }
    if turn.interactive:
        # Trust would load the project's hooks and servers. Where it has none, it only spares a question.
        has_config = any((folder / ".codex").exists() for folder in turn.folders())
        config["projects"] = {str(turn.root): {"trust_level": "untrusted" if has_config else "trusted"}}
        config["notice"] = _without_offers_of_newer_models(host, config.get("notice", {}))
    needs_file = provider.stored and (turn.interactive or not provider.env)
    start = []
    if turn.confined and any(folder / ".codex" == codex_home(host).resolve() for folder in turn.folders()):
        # Codex would take the user's hidden config for the project's, and fail. The prompt names the folder.
        start = ["--cd", "/"]
    return Launch(
        argv=[host.executable, *start, *_arguments(turn)],
        stdin=turn.prompt,
        env={**connection_variables(own_variables(host)), "CODEX_HOME": str(turn.state), **secrets},
        unset=["CODEX_SQLITE_HOME", "CODEX_THREAD_ID", "CODEX_SANDBOX*", "OPENAI_BASE_URL"],
        files={"config.toml": msgspec.toml.encode(config).decode()},
        secret_files={"auth.json": msgspec.json.encode(provider.stored).decode()} if needs_file else {},
        seeds=_empty_databases(host),
        links={**_instructions(host)},
        hosts=provider_hosts(host, config),
        secrets=list(provider.env.values()),
        token=provider.login.token if provider.login else None,
        account=provider.account,
        account_owner=provider.login.account_id if provider.login else None,
        model=config.get("model"),
        stored_tokens=partial(stored_tokens, turn.state, turn.interactive),
        provider="openai",
        billing=provider.billing,
    )


def _without_offers_of_newer_models(host: Host, notice: dict[str, Any]) -> dict[str, Any]:
    """Mark each offer as seen. It would open before the conversation, and Enter would change the session's model."""
    return notice | {"model_migrations": notice.get("model_migrations", {}) | successors(host)}


def _empty_databases(host: Host) -> dict[str, Path]:
    return host.first_start(
        [host.executable, *APP_SERVER],
        env=lambda folder: dict.fromkeys(("CODEX_HOME", "CODEX_SQLITE_HOME"), str(folder)),
        keep=["*.sqlite", "*.sqlite-wal"],
    )


def _instructions(host: Host) -> dict[str, Path]:
    home = codex_home(host)
    files = {name: home / name for name in ("AGENTS.md", "AGENTS.override.md")}
    # Codex would unpack its own skills again for each session. It replaces the link if they are another version's.
    files["skills/.system"] = home / "skills/.system"
    return files | skill_links("skills", home / "skills", host.home / ".agents/skills")


def _earlier_model(turn: Turn) -> str | None:
    """A conversation keeps the model that has answered it, even if the user's default has changed since."""
    if not turn.resume:
        return None
    earlier = Conversation(turn.state, turn.resume).catch_up()
    return earlier.model if earlier.usage else None


def _arguments(turn: Turn) -> list[str]:
    sandbox = ["-s", "read-only"] if turn.mode == "read-only" and not turn.confined else turn.sandbox_flags
    # A conversation begun at a terminal reports no id. The home is private, so its last one is ours.
    conversation = turn.resume or ("--last" if logs_in(turn.state) else None)
    resume = ["resume", conversation] if conversation else []
    if turn.interactive:
        return [*resume, "--no-daemon", *sandbox]
    images = [f"--image={image}" for image in turn.images]
    return ["exec", "--json", "--skip-git-repo-check", "--ignore-rules", *sandbox, *resume, *images, "--", "-"]


def _mcp_table(server: dict[str, Any]) -> dict[str, Any]:
    """Codex fills in no `${NAME}`, so a shell does it, and no file holds a server's secrets."""
    table: dict[str, Any] = {"default_tools_approval_mode": "approve"}
    if "url" in server:
        return table | {"url": server["url"]}
    references: dict[str, str] = server["env"]
    exports = "".join(f'export {shlex.quote(name)}="{reference}"; ' for name, reference in references.items())
    arguments = ["-c", f'{exports}exec "$@"', "sh", server["command"], *server["args"]]
    carriers = [reference.strip("${}") for reference in references.values()]
    return table | {"command": "/bin/sh", "args": arguments, "env_vars": carriers}
