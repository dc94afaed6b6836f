"""Pointing `claude` at DeepSeek. Nothing of the user's Claude set-up is lent to it."""

from msgspec.structs import replace

from dispatch_claude.instructions import INSTRUCTION_FILES
from dispatch_claude.process import describe_process
from dispatch_core.plugin import About, Confinement, Host, Launch, Turn, hookimpl

URL = "https://api.deepseek.com/anthropic"
MAIN_MODEL = "deepseek-v4-pro"
FLASH_MODEL = "deepseek-flash"

ABOUT = About(
    summary="DeepSeek's models, through Claude Code",
    executable="claude",
    install="npm install -g @anthropic-ai/claude-code",
    key_variables=("DEEPSEEK_API_KEY",),
    api_hosts=("api.deepseek.com",),
    family="deepseek",
    efforts=("high", "max"),
    wire="anthropic",
    resumes=True,
    interactive=True,
    takes_corrections=True,
    takes_mcp_servers=True,
    instruction_files=INSTRUCTION_FILES,
    reports_tokens=True,
    options={"flash_model": f"The model for subagents and small jobs; {FLASH_MODEL} by default."},
)


@hookimpl
def dispatch_sandbox() -> Confinement:
    """It needs no file, and so Claude's own login stays hidden from it."""
    return Confinement(hosts=list(ABOUT.api_hosts))


@hookimpl
def dispatch_launch(turn: Turn, host: Host) -> Launch:
    flash = str(host.settings.options.get("flash_model") or FLASH_MODEL)
    wanted = turn.model or "pro"
    model = {"pro": MAIN_MODEL, "flash": flash}.get(wanted, wanted)
    env = {
        "ANTHROPIC_BASE_URL": host.settings.base_url or URL,
        "ANTHROPIC_DEFAULT_OPUS_MODEL": model,
        "ANTHROPIC_DEFAULT_SONNET_MODEL": model,
        "ANTHROPIC_DEFAULT_HAIKU_MODEL": flash,
        "CLAUDE_CODE_SUBAGENT_MODEL": flash,
    }
    credentials = {"ANTHROPIC_AUTH_TOKEN": host.require_key()}
    launch = describe_process(replace(turn, model=model), host.executable, env, credentials)
    launch.model, launch.provider = model, "deepseek"
    return launch
