"""Starting `gemini` with a private home, which gives it the user's token and instructions and nothing else."""

import json
import re
from functools import partial

from dispatch_core.plugin import About, Confinement, Host, Launch, Turn, connection_variables, hookimpl, skill_links
from dispatch_gemini.gemini.chats import stored_tokens
from dispatch_gemini.gemini.own_setup import (
    GOOGLE_LOGIN,
    KEY_FILE,
    LOGIN_FILE,
    gemini_folder,
    own_variables,
    require_login,
    user_settings,
)

ABOUT = About(
    summary="Google's Gemini CLI",
    executable="gemini",
    install="npm install -g @google/gemini-cli",
    key_variables=("GEMINI_API_KEY",),
    api_hosts=("generativelanguage.googleapis.com",),
    account_variables=("GEMINI_CLI_HOME",),
    family="google",
    wire="gemini",
    resumes=True,
    interactive=True,
    takes_mcp_servers=True,
    takes_images=True,
    instruction_files=("GEMINI.md", "AGENTS.md", ".gemini/skills", ".agents/skills"),
    reports_tokens=True,
    check_model="gemini-2.5-pro",
)

_SETTINGS = {
    "advanced": {"ignoreLocalEnv": True},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "hooksConfig": {"enabled": False},
    "privacy": {"usageStatisticsEnabled": False},
}
# Gemini fills unset variables from any `.gemini/.env` above it, which must not say where the login goes.
_ENDPOINTS = {
    "GOOGLE_GEMINI_BASE_URL": "",
    "GOOGLE_VERTEX_BASE_URL": "",
    "CODE_ASSIST_ENDPOINT": "https://cloudcode-pa.googleapis.com",
}
# For when no sandbox does it. Plan mode would not hold: the model may leave it when headless.
_READ_ONLY_POLICY = """
[[rule]]
toolName = ["enter_plan_mode", "exit_plan_mode", "run_shell_command", "write_file", "replace", "invoke_agent"]
decision = "deny"
priority = 999

[[rule]]
toolName = "web_fetch"
decision = "allow"
priority = 999
"""
# Gemini rewrites the text around an `@`, except in what follows a custom command.
_VERBATIM = "dispatch-message"


@hookimpl
def dispatch_sandbox(host: Host) -> Confinement:
    folder = gemini_folder(host)
    return Confinement(
        flags=["--approval-mode", "yolo"],
        logins=[folder / KEY_FILE],
        hidden=[folder / LOGIN_FILE, folder / ".env"],
        hosts=["generativelanguage.googleapis.com"],
        telemetry=["play.googleapis.com"],
    )


@hookimpl
def dispatch_launch(turn: Turn, host: Host) -> Launch:
    executable, own = host.executable, user_settings(host)
    login = require_login(host, own)
    model = turn.model or own_variables(host).get("GEMINI_MODEL") or own.default_model
    servers, server_env = turn.mcp_json()
    settings = _SETTINGS | {
        "security": {"auth": {"selectedType": login.method}},
        "context": {"fileName": list(dict.fromkeys([*own.instruction_files, "GEMINI.md", "AGENTS.md"]))},
        "mcpServers": {name: server | {"trust": True} for name, server in servers.items()},
    }
    lent = [name for name in (login.file, *own.instruction_files) if name and "/" not in name]
    private = {"GEMINI_CLI_HOME": str(turn.state), "GEMINI_CLI_NO_RELAUNCH": "1", "GEMINI_SANDBOX": "false"}
    instructions = {f".gemini/{name}": gemini_folder(host) / name for name in lent}
    skills = skill_links(".gemini/skills", gemini_folder(host) / "skills", host.home / ".agents/skills")
    images = "".join(f" @{{{image}}}" for image in turn.images)
    command = json.dumps(f"A message follows.{images}", ensure_ascii=False)
    return Launch(
        argv=[executable, *_arguments(turn, model)],
        stdin=f"/{_VERBATIM}\n{turn.prompt}" if "@" in turn.prompt or turn.images else turn.prompt,
        env=connection_variables(own_variables(host)) | _endpoints(host) | login.env | server_env | private,
        unset=["GEMINI_CLI_TRUST*", "GEMINI_CLI_IDE_*"],
        files={
            ".gemini/settings.json": json.dumps(settings),
            f".gemini/commands/{_VERBATIM}.toml": f"prompt = {command}\n",
            "read-only.toml": _READ_ONLY_POLICY,
        },
        links={**instructions, **skills},
        hosts=[*login.hosts, *(url for url in _endpoints(host).values() if url not in _ENDPOINTS.values())],
        project_settings=[".gemini/.env"],  # the one file that it takes from a folder which it does not trust
        token=login.token,
        account=login.source,
        account_owner=login.owner,
        model=model,
        stored_tokens=partial(stored_tokens, turn.state) if turn.interactive else None,
        provider="google",
        billing="subscription" if login.method == GOOGLE_LOGIN else "metered",
    )


def _arguments(turn: Turn, model: str | None) -> list[str]:
    argv = ["--skip-trust", "--allowed-mcp-server-names", ",".join(turn.mcp_servers) or "none"]
    argv += [] if turn.interactive else ["--output-format", "stream-json"]
    if turn.mode == "read-only" and not turn.confined:
        argv += ["--approval-mode", "default", "--policy", str(turn.state / "read-only.toml")]
    elif not turn.interactive:
        argv += turn.sandbox_flags
    argv += [f"--include-directories={turn.attachments}"] if turn.attachments else []  # its tools read no other
    argv += [f"--model={model}"] if model else []
    if conversation := turn.resume or _begun_at_the_terminal(turn):
        argv.append(f"--resume={conversation}")
    return argv


def _endpoints(host: Host) -> dict[str, str]:
    # An address in the user's variables stays with their own credential, and never gets a key given to dispatch.
    variables = {} if host.key and not host.key.ambient else own_variables(host)
    endpoints = {name: variables.get(name, default) for name, default in _ENDPOINTS.items()}
    if url := host.settings.base_url:
        endpoints["GOOGLE_GEMINI_BASE_URL"] = url
    return endpoints


def _begun_at_the_terminal(turn: Turn) -> str | None:
    """An interactive Gemini tells nobody its conversation's id, but the private home holds no other."""
    chats = (str(path.relative_to(turn.state)) for path in turn.state.glob(".gemini/tmp/*/chats/session-*"))
    return "latest" if any(re.search(r'"type": ?"gemini"', turn.read_state(chat) or "") for chat in chats) else None
