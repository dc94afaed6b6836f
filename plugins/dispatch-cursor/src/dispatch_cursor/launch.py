"""Starting `agent -p`, with its chats and settings in the session's private folder."""

from dispatch_core.plugin import About, Confinement, Host, Launch, Mode, Turn, hookimpl
from dispatch_cursor.login import access_token, login_files

ABOUT = About(
    summary="Cursor's CLI (not run against the real one)",
    executable="cursor-agent",  # installed beside `agent`, a name that other vendors use too
    install="curl -fsS https://cursor.com/install | bash",
    key_variables=("CURSOR_API_KEY",),
    account_variables=("XDG_CONFIG_HOME",),
    resumes=True,
    interactive=True,
    instruction_files=("AGENTS.md", "CLAUDE.md", ".cursorrules", ".cursor/rules", ".cursor/skills"),
    reports_tokens=True,
)

# A host that is named in full is reached even by a connection that ignores the proxy, as HTTP/2 streams may.
_HOSTS = [
    "*.cursor.sh", "*.cursor-cdn.com", "*.cursorapi.com", "api2.cursor.sh", "api5.cursor.sh",
    *(f"{name}{region}.api5.cursor.sh" for name in ("agent", "agentn") for region in ("", ".us", ".global")),
]  # fmt: skip


def key_environment(host: Host) -> dict[str, str]:
    return {"CURSOR_API_KEY": host.key.value} if host.key else {}


@hookimpl
def dispatch_sandbox(mode: Mode, host: Host) -> Confinement:
    # dispatch's sandbox takes the place of Cursor's, which may not start inside it.
    flags = ["--sandbox", "disabled", *(["--mode", "ask"] if mode == "read-only" else ["--force"])]
    return Confinement(flags=flags, hidden=login_files(host), hosts=_HOSTS)


@hookimpl
def dispatch_launch(turn: Turn, host: Host) -> Launch:
    argv = [host.executable, *([] if turn.interactive else ["-p", "--output-format", "stream-json"])]
    # Every workspace is new to Cursor, and without --trust it would wait for an answer.
    argv += ["--trust", "--workspace", str(turn.directory), *turn.sandbox_flags]
    argv += ["--model", turn.model] if turn.model else []
    argv += ["--resume", turn.resume] if turn.resume else []
    private = dict.fromkeys(("CURSOR_CONFIG_DIR", "CURSOR_DATA_DIR"), str(turn.state))
    # It would try to save the credential that it is given.
    env = private | key_environment(host) | {"NO_OPEN_BROWSER": "1", "AGENT_CLI_CREDENTIAL_STORE": "memory"}
    token = None if host.key else access_token(host)
    if token:
        env["CURSOR_AUTH_TOKEN"] = token.value
    # An address in the user's variables never gets a key that was given to dispatch.
    endpoint = None if host.key and not host.key.ambient else host.env.get("CURSOR_API_ENDPOINT")
    return Launch(
        argv=argv,
        stdin=turn.prompt,
        env=env,
        unset=[] if endpoint else ["CURSOR_API_ENDPOINT"],
        hosts=[endpoint] if endpoint else [],
        project_settings=[".cursor/*.json", ".claude/settings*.json"],  # servers and hooks, which --trust would load
        token=token,
        account="Cursor login" if token else None,
        billing="subscription",  # a key draws on the same plan
    )
