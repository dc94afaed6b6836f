"""Starting the bridge, and reading the events that it prints."""

import sys
from itertools import permutations
from pathlib import Path

import msgspec

from dispatch_acp.agent import OPTIONS, Agent, below_home
from dispatch_acp.job import Job
from dispatch_acp.quirks import LOG_SWITCHES, log_events
from dispatch_core.plugin import (
    About,
    Auth,
    Confinement,
    DispatchError,
    Host,
    Launch,
    Stream,
    Turn,
    WorkerEvent,
    hookimpl,
)

ABOUT = About(
    summary="Any Agent Client Protocol agent, described under [workers]",
    wire="chat",  # the most common; `base_url` only fills in {base_url}
    address_options={"key_variable": None},  # the only sign of whose key an agent takes
    provider_of=lambda host: host.settings.model or "",  # nothing says where an agent sends a model
    resumes=True,
    takes_mcp_servers=True,
    takes_images=True,
    instruction_files=("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", ".agents/skills"),
    options=OPTIONS,
)

# The agent gets a home of its own, since nothing says where it writes. Its commands still need these.
_ALWAYS_SHARED = [
    ".gitconfig", ".config/git", ".rustup", ".asdf", ".tool-versions", ".config/mise", ".local/share/mise",
]  # fmt: skip
_XDG_HOMES = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"]
_UNGUARDED = "With no sandbox, read-only holds only for what the agent asks permission to do."

_decode = msgspec.json.Decoder(WorkerEvent).decode


@hookimpl
def dispatch_sandbox(host: Host) -> Confinement:
    agent = Agent.of(host)
    logins = list(below_home(agent.logins, host.home).values())
    return Confinement(logins=logins, keychain=True, hosts=agent.hosts)


@hookimpl
def dispatch_launch(turn: Turn, host: Host) -> Launch:
    agent = Agent.of(host)
    if host.settings.base_url and not agent.mentions("base_url"):
        raise DispatchError(
            "base_url is set, but nothing passes it to the agent. Put {base_url} in the worker's `env` or `command`."
        )
    values = {"model": turn.model, "base_url": host.settings.base_url, "state": str(turn.state)}
    credentials = agent.credentials(host)
    env = LOG_SWITCHES | credentials | agent.variables(values)
    job = Job(
        argv=agent.argv(host, values),
        home=env.pop("HOME", str(turn.state)),
        directory=str(turn.directory),
        prompt=turn.prompt,
        images=list(map(str, turn.images)),
        model=None if agent.mentions("model") else turn.model,
        resume=turn.resume,
        read_only=turn.mode == "read-only",
        auth_method=agent.auth_method,
        mcp_servers=turn.mcp_servers,
    )
    return Launch(
        # -E and -P keep the project's modules from standing in for the bridge's.
        argv=[sys.executable, "-E", "-P", "-m", "dispatch_acp.bridge"],
        inner_argv=job.argv,
        stdin=msgspec.json.encode(job).decode(),
        env=env,
        unset=_XDG_HOMES,
        links={**_links(agent, host)},
        hosts=agent.hosts or [],  # the user wrote them, so they may be private
        project_settings=agent.settings_globs(),
        secrets=list(credentials.values()),
        token=agent.token(host),
        warnings=[_UNGUARDED] if job.read_only and not turn.confined else [],
    )


def _links(agent: Agent, host: Host) -> dict[str, Path]:
    links = below_home(agent.share, host.home) | below_home(agent.logins, host.home)
    for outer, inner in permutations(links.values(), 2):
        if inner.is_relative_to(outer):
            raise DispatchError(f"{inner} lies inside {outer}, so only one can be linked. Name that folder's entries.")
    return below_home(_ALWAYS_SHARED, host.home) | links


@hookimpl
def dispatch_parse(line: str, stream: Stream) -> list[WorkerEvent]:
    return [_decode(line)] if stream == "stdout" else log_events(line)


@hookimpl
def dispatch_auth_probe(host: Host) -> Auth:
    agent = Agent.of(host)
    if key := agent.key(host):
        return Auth(True, key.source)
    logins = [str(path) for path in below_home(agent.logins, host.home).values() if path.exists()]
    if sources := [*agent.credentials(host), *logins]:
        return Auth(True, sources[0])
    return Auth(None, "each agent signs in its own way")
