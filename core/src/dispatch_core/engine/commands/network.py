"""Which hosts a session's commands may reach."""

import os
import re
from collections.abc import Iterable

from msgspec import Struct

from dispatch_core.backends.contract import Confinement, Launch
from dispatch_core.backends.host import Host
from dispatch_core.network.hosts import HostRule, readable_hosts
from dispatch_core.network.reach import Reach
from dispatch_core.network.registries import configured_registries
from dispatch_core.network.variables import proxy_settings
from dispatch_core.sandbox.temporary import temporary_folder
from dispatch_core.sessions.meta import Spec
from dispatch_core.sessions.store import Session
from dispatch_core.settings.schema import McpServer
from dispatch_core.toolchain.registry import Toolchains, installed

REFUSED_HOSTS = "refused-hosts.log"  # in the session's folder


class WorkerNetwork(Struct, kw_only=True):
    """What a worker may reach that `setup` and verify may not."""

    is_open: bool = False  # because its backend names no hosts
    hosts: list[HostRule] = []
    telemetry: list[HostRule] = []
    users_proxy: dict[str, str] = {}  # from the settings of the user's own CLI
    starts_servers: bool = False


def worker_network(needs: Confinement, launch: Launch, host: Host, servers: Iterable[McpServer]) -> WorkerNetwork:
    if needs.hosts is None:
        return WorkerNetwork(is_open=True)
    named = [*launch.hosts, *filter(None, [host.settings.base_url])]
    starts_servers = False
    for server in servers:
        # A local server runs inside the sandbox, so it needs the addresses that it is given.
        named += re.findall(
            r"\b[a-z][\w+]*://[^\s\"',]+", " ".join([server.url or "", *server.args, *server.env.values()])
        )
        starts_servers = starts_servers or bool(server.command)
    vendors = needs.hosts if host.may_send() else []
    return WorkerNetwork(
        hosts=[*readable_hosts(named), *readable_hosts(vendors, may_be_private=False)],
        telemetry=readable_hosts(needs.telemetry),
        users_proxy=proxy_settings(launch.env),
        starts_servers=starts_servers,
    )


def reach_of(spec: Spec, session_id: str, toolchains: Toolchains, worker: WorkerNetwork | None) -> Reach | None:
    """What the worker may reach, or `setup` and verify if `worker` is None. Returns None for an open network."""
    if worker and spec.sealed:  # a registry may have a later release of the project itself
        toolchains = Toolchains([])
    is_worker = worker is not None
    worker = worker or WorkerNetwork()
    if spec.network == "open" or worker.is_open:
        return None
    if worker.starts_servers:  # which are often fetched as they start, whatever the project's language
        toolchains = installed()
    return Reach(
        hosts=[*readable_hosts(spec.allow_host), *worker.hosts, *configured_registries(toolchains)],
        telemetry=worker.telemetry,
        users_proxy=proxy_settings(os.environ) | worker.users_proxy,
        toolchains=toolchains.names,
        is_sure_to_connect=is_worker,
        checkout=spec.root,
        answers=temporary_folder(session_id, "registries"),
        refusals=Session(session_id).folder / REFUSED_HOSTS,
    )
