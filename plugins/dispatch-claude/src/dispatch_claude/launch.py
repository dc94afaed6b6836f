"""Starting `claude` with the user's login, model and instructions, and nothing else of theirs."""

from msgspec import to_builtins
from msgspec.structs import replace

from dispatch_claude.instructions import INSTRUCTION_FILES
from dispatch_claude.own_setup import add_connection, find_access, own_settings
from dispatch_claude.places import claude_home, login_file, state_file
from dispatch_claude.process import describe_process
from dispatch_core.plugin import About, Confinement, Host, Launch, Turn, hookimpl

ABOUT = About(
    summary="Anthropic's Claude Code",
    executable="claude",
    install="npm install -g @anthropic-ai/claude-code",
    key_variables=("ANTHROPIC_API_KEY",),
    api_hosts=("api.anthropic.com",),
    account_variables=("CLAUDE_CONFIG_DIR", "CLAUDE_SECURESTORAGE_CONFIG_DIR"),
    family="anthropic",
    efforts=("low", "medium", "high", "xhigh", "max"),
    wire="anthropic",
    resumes=True,
    interactive=True,
    takes_corrections=True,
    takes_mcp_servers=True,
    takes_images=True,
    instruction_files=INSTRUCTION_FILES,
    reports_tokens=True,
)


@hookimpl
def dispatch_sandbox(host: Host) -> Confinement:
    home, login = claude_home(host), login_file(host)
    # The state file and its backups hold a Console login's key, and the settings a gateway's.
    keys = [state_file(host), home / "backups", home / "settings.json"]
    return Confinement(hidden=[login, *login.parent.glob(f"{login.name}.*"), *keys], hosts=list(ABOUT.api_hosts))


@hookimpl
def dispatch_launch(turn: Turn, host: Host) -> Launch:
    own, home = own_settings(host), claude_home(host)
    access = find_access(host, own)
    client_certificate = add_connection(access, host, own)
    access.env |= {name: str(turn.state / name) for name in client_certificate}
    deny_rules = {"deny": own.permissions.get("deny", [])}
    settings = replace(own, env={}, permissions=deny_rules, api_key_helper=access.key_helper)
    if turn.resume:  # Claude Code remembers the conversation's model, unless a default overrules it
        settings.model = None
        access.env.pop("ANTHROPIC_MODEL", None)
    if url := host.settings.base_url:
        access.env["ANTHROPIC_BASE_URL"] = url
        if not access.source:  # a local server needs no key, but Claude Code does not start without one
            access.env["ANTHROPIC_AUTH_TOKEN"] = "dispatch-has-no-key"
    if turn.interactive and (key := access.credentials.pop("ANTHROPIC_API_KEY", None)):
        # At a terminal it would ask whether to use that variable, and advise against it.
        access.credentials["DISPATCH_CLAUDE_API_KEY"] = key
        settings.api_key_helper = "printenv DISPATCH_CLAUDE_API_KEY"
    launch = describe_process(turn, host.executable, access.env, access.credentials, to_builtins(settings), home)
    launch.links |= client_certificate
    launch.hosts = [*access.hosts, *(url for name, url in access.env.items() if name.endswith("_BASE_URL"))]
    launch.token = access.token
    launch.account, launch.account_owner = access.source, access.owner
    launch.model = turn.model or access.env.get("ANTHROPIC_MODEL") or settings.model
    launch.provider, launch.billing = "anthropic", access.billing
    return launch
