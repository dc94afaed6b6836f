"""Starting `opencode` with private folders and a configuration that holds one provider."""

import json
from functools import partial
from pathlib import Path

from dispatch_core.plugin import About, Confinement, DispatchError, Host, Launch, Turn, hookimpl, skill_links
from dispatch_opencode.config import worker_config
from dispatch_opencode.database import stored_tokens
from dispatch_opencode.hosts import CATALOGUE_HOSTS, provider_hosts
from dispatch_opencode.providers import (
    OPENROUTER,
    chosen_provider,
    config_files,
    default_model,
    find_provider,
    folder,
    key_owner,
    login_file,
    split_model,
)
from dispatch_opencode.subscription import access_token, worker_entry

_PROJECT_SKILLS = (".claude/skills", ".agents/skills", ".opencode/skill", ".opencode/skills")

ABOUT = About(
    summary="OpenCode, with OpenRouter or any provider that it knows",
    executable="opencode",
    install="npm install -g opencode-ai",
    key_variables=("OPENROUTER_API_KEY",),
    api_hosts=("openrouter.ai",),
    address_options={"provider": OPENROUTER},
    account_variables=("XDG_DATA_HOME", "XDG_CONFIG_HOME", "OPENCODE_CONFIG"),
    provider_of=chosen_provider,
    efforts=("none", "minimal", "low", "medium", "high", "xhigh", "max"),
    wire="chat",
    resumes=True,
    interactive=True,
    takes_mcp_servers=True,
    takes_images=True,
    instruction_files=("AGENTS.md", "CLAUDE.md", *_PROJECT_SKILLS),
    reports_tokens=True,
    options={"provider": "The provider that dispatch's key belongs to; openrouter unless set."},
    check_model="openrouter/openai/gpt-4.1",
)

_SWITCHES = {"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_PROJECT_CONFIG": "1"}
# OpenCode runs the plugins that these hold or name, in spite of that switch and of --pure.
_PROJECT_PLUGINS = ["opencode.json", "opencode.jsonc", ".opencode/opencode.json*", ".opencode/plugin*"]
_INHERITED = ["OPENCODE_CONFIG*", "OPENCODE_PERMISSION", "OPENCODE_DB", "OPENCODE_AUTO_SHARE"]
# Without these, OpenCode would download its plugin kit into every session's folder.
_NO_PLUGIN_KIT = {
    "config/opencode/node_modules/.keep": "",
    "config/opencode/package-lock.json": '{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}',
}


@hookimpl
def dispatch_sandbox(host: Host) -> Confinement:
    return Confinement(
        flags=["--auto"],
        hidden=[login_file(host), *config_files(host)],
        hosts=CATALOGUE_HOSTS,
        telemetry=CATALOGUE_HOSTS,
    )


@hookimpl
def dispatch_launch(turn: Turn, host: Host) -> Launch:
    executable = host.executable
    if not (wanted := turn.model or default_model(host)):
        # Left to itself, OpenCode would send the code to a free hosted model.
        raise DispatchError("opencode needs a model, as in `opencode:PROVIDER/MODEL`. See `dispatch models opencode`.")
    name, model = split_model(host, wanted)
    provider = find_provider(host, name)
    if name == OPENROUTER == key_owner(host) and not (provider.key or provider.url or provider.login):
        raise DispatchError(f"opencode has no OpenRouter key. Run `{host.key_command}`.")
    env = _private_folders(turn.state)
    account = provider.key.source if provider.key else ""  # a key travels in the config
    if provider.login:
        env["OPENCODE_AUTH_CONTENT"] = json.dumps({name: worker_entry(provider.login)})
        account = "OpenCode's login"
    return Launch(
        argv=[executable, *_arguments(turn, f"{name}/{model}")],
        stdin=turn.prompt,
        env=env | _SWITCHES | {"OPENCODE_CONFIG_CONTENT": json.dumps(worker_config(turn, host, provider, model))},
        unset=_INHERITED,
        files=_NO_PLUGIN_KIT,
        seeds=_empty_database(host),
        links={**_links(turn, host), **_users_cache(host)},
        project_settings=_PROJECT_PLUGINS,
        hosts=provider_hosts(host, provider),
        secrets=provider.secrets,
        token=access_token(host, name, provider.login) if provider.login else None,
        account=account,
        account_owner=provider.login.get("accountId") if provider.login else None,
        model=f"{name}/{model}",
        stored_tokens=partial(stored_tokens, turn),
        provider=name,
        billing=provider.billing(model),
    )


def _private_folders(home: Path) -> dict[str, str]:
    """The cache is private too: it holds programs, and the catalogue that says where each provider's key goes."""
    env = {f"XDG_{kind.upper()}_HOME": str(home / kind) for kind in ("config", "data", "state", "cache")}
    # This keeps out `~/.opencode`, one more place for servers and permissions.
    return env | {"OPENCODE_TEST_HOME": str(home)}


def _empty_database(host: Host) -> dict[str, Path]:
    def env(home: Path) -> dict[str, str]:
        return _private_folders(home) | _SWITCHES | {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DB": ""}

    argv = [host.executable, "db", "--pure", "PRAGMA wal_checkpoint"]
    return host.first_start(argv, env=env, keep=["data/opencode/*.db", "data/opencode/*.db-wal"])


def _users_cache(host: Host) -> dict[str, Path]:
    """Link the catalogue and the tools that the user's own OpenCode has fetched, which stay read-only."""
    cache = folder(host, "cache")
    paths = [cache / "models.json", *cache.glob("bin/*")]
    return {f"cache/opencode/{path.relative_to(cache)}": path for path in paths}


def _links(turn: Turn, host: Host) -> dict[str, Path]:
    """Shutting out the repository's opencode.json shuts out its skills too, so they are lent with the user's."""
    own, skills = folder(host, "config"), "config/opencode/skills"
    links = {"config/opencode/AGENTS.md": own / "AGENTS.md", ".claude/CLAUDE.md": host.home / ".claude/CLAUDE.md"}
    if not turn.confined:  # the sandbox gives git its settings
        links["config/git"] = own.with_name("git")
    users = (host.home / ".claude/skills", host.home / ".agents/skills", own / "skill", own / "skills")
    projects = (path / name for path in turn.folders() for name in _PROJECT_SKILLS)
    return links | skill_links(skills, *users) | skill_links(skills, *projects, within=turn.root)


def _arguments(turn: Turn, model: str) -> list[str]:
    if turn.interactive:
        argv = ["--pure"]
    else:
        argv = ["run", "--pure", "--format", "json", "--dir", str(turn.directory), *turn.sandbox_flags]
        # A title spares a model call, and only the log tells of a running tool or a retried request.
        argv += ["--title", "dispatch", "--print-logs", "--log-level", "INFO"]
        argv += [f"--file={image}" for image in turn.images]
        argv += [f"--variant={turn.effort}"] if turn.effort else []
    argv.append(f"--model={model}")
    if turn.resume:
        argv.append(f"--session={turn.resume}")
    elif any(turn.state.glob("data/opencode/*.db")):
        argv.append("--continue")  # begun at the terminal, where no id is told; this database holds no other
    return argv
