"""Starting `agy` with a private configuration folder. HOME stays, because the macOS keychain goes by it."""

import json

import msgspec

from dispatch_core.plugin import About, Confinement, DispatchError, Host, Launch, Turn, hookimpl
from dispatch_gemini.antigravity.own_setup import (
    SETTINGS,
    TOKEN,
    UserSettings,
    access_token,
    agy_folder,
    chosen_key,
    user_settings,
)

ABOUT = About(
    summary="Google's Antigravity CLI",
    executable="agy",
    install="curl -fsSL https://antigravity.google/cli/install.sh | bash",
    key_variables=("GEMINI_API_KEY",),
    api_hosts=("generativelanguage.googleapis.com",),
    efforts=("low", "medium", "high", "xhigh", "max"),
    wire="gemini",
    resumes=True,
    interactive=True,
    takes_mcp_servers=True,
    instruction_files=("GEMINI.md", "AGENTS.md", ".agents/rules", ".agents/skills"),
    reports_tokens=True,
)

_HOSTS = [
    *(f"{name}.googleapis.com" for name in ("generativelanguage", "cloudcode-pa", "daily-cloudcode-pa")),
    *(f"{name}.googleapis.com" for name in ("oauth2", "www")),
    "lh3.googleusercontent.com",  # the account's picture, which it fetches as it signs in
]
_TELEMETRY = ["play.googleapis.com", "antigravity-unleash.goog"]
_HEADLESS = ["--print=", "--input-format", "stream-json", "--output-format", "stream-json", "--disable-slash-commands"]
# agy's own limit can be five minutes, and ends in a success with half an answer.
_NO_TIMEOUT = ["--print-timeout", "8760h"]
# Hooks, servers and plugins. Its rules and skills lie beside them, and stay.
_PROJECT_SETTINGS = "{.agents,.agent,_agents,_agent}/{*.json,agents,plugins}"
_INSTRUCTIONS = ("GEMINI.md", "config/AGENTS.md")


@hookimpl
def dispatch_sandbox(host: Host) -> Confinement:
    return Confinement(
        flags=["--dangerously-skip-permissions"],
        logins=[agy_folder(host) / TOKEN],
        keychain=True,
        hosts=_HOSTS,
        telemetry=_TELEMETRY,
    )


@hookimpl
def dispatch_launch(turn: Turn, host: Host) -> Launch:
    if turn.mode == "read-only" and not turn.confined:
        raise DispatchError("agy has no read-only mode of its own. Leave out `--sandbox none`.")
    argv = [host.executable, f"--gemini_dir={turn.state}", "--add-dir", str(turn.root)]
    argv += [] if turn.interactive else [*_HEADLESS, *_NO_TIMEOUT, *turn.sandbox_flags]
    for flag, value in {"model": turn.model, "effort": turn.effort, "conversation": turn.resume}.items():
        argv += [f"--{flag}={value}"] if value else []

    # Servers inherit their variables, which keeps those out of the file.
    env = {name: value for server in turn.mcp_servers.values() for name, value in server.env.items()}
    servers = {
        name: {"serverUrl": server.url} if server.url else {"command": server.command, "args": server.args}
        for name, server in turn.mcp_servers.items()
    }
    if url := host.settings.base_url:
        env["GOOGLE_GEMINI_BASE_URL"] = url
    metered = bool(url or chosen_key(host))
    if metered:
        env["GEMINI_API_KEY"] = host.require_key()
    settings = UserSettings(user_settings(host).model, "gemini" if metered else None)
    # An address in the user's variables never gets a key that was given to dispatch.
    own_url = None if host.key and not host.key.ambient else host.env.get("GOOGLE_GEMINI_BASE_URL")
    return Launch(
        argv=argv,
        stdin=json.dumps({"event": "user", "message": {"role": "user", "content": turn.prompt}}) + "\n",
        env=env,
        unset=[] if own_url else ["GOOGLE_GEMINI_BASE_URL"],
        hosts=[own_url] if own_url and not url else [],
        files={
            SETTINGS: msgspec.json.encode(settings).decode(),
            "config/mcp_config.json": json.dumps({"mcpServers": servers}),
        },
        links={name: agy_folder(host) / name for name in (*_INSTRUCTIONS, *([] if metered else [TOKEN]))},
        project_settings=[_PROJECT_SETTINGS],
        token=None if metered else access_token(host),
        account=None if metered else "Google login",
        provider="google",
        billing="metered" if metered else "subscription",
    )
