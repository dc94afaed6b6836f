"""Asking a backend how to start."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core.backends.contract import Confinement, Launch, LoginEntry, Turn
from dispatch_core.backends.host import Host, Unreachable
from dispatch_core.backends.login_copies import copy_of
from dispatch_core.backends.registry import Backend, BrokenBackend, load_backend
from dispatch_core.engine.commands.network import WorkerNetwork, worker_network
from dispatch_core.engine.commands.output import may_be_secret, secrets_in
from dispatch_core.engine.worker import brief, project_settings
from dispatch_core.engine.worker.identity import identity_of
from dispatch_core.sessions.attachments import Attachment, folder_in
from dispatch_core.sessions.meta import Account, Identity, Spec
from dispatch_core.sessions.store import Session
from dispatch_core.settings.load import load_settings
from dispatch_core.support.errors import DispatchError
from dispatch_core.workspaces import instructions

_SECONDS = 60  # for the plugin's commands, a refresh of the login among them


class Plan(Struct):
    backend: Backend
    turn: Turn
    launch: Launch
    needs: Confinement
    host: Host
    account: Account
    login_copies: dict[str, bytes]  # by their names in the state folder
    readable_logins: list[Path]  # those that the CLI reads where they lie
    given_files: list[Path]  # the attachments, the settings that were moved out, and in place the ignored instructions
    network: WorkerNetwork
    identity: Identity
    withheld: list[str]  # the repository's settings for the CLI


def plan_turn(
    spec: Spec, session: Session, root: Path, prompt: str, resume: str | None, interactive: bool = False,
    attached: Sequence[Attachment] = (),
) -> Plan:  # fmt: skip
    """Changes nothing, so it also serves as a rehearsal before a session exists."""
    assert spec.backend
    backend = load_backend(spec.backend)
    if interactive and not backend.about.interactive:
        raise DispatchError(f"{backend.name} has no interactive mode. Use `dispatch resume`.")
    host = backend.host(spec.worker, _SECONDS, spec.account.variables if spec.account else None)
    needs = backend.confinement(spec.mode, host)
    servers = {} if spec.sealed else load_settings().mcp_servers
    images = [folder_in(session.folder) / file.name for file in attached if file.is_image]
    turn = Turn(
        prompt=brief.attachments(attached, folder_in(session.folder)) + prompt,
        images=images if backend.about.takes_images else [],
        attachments=folder_in(session.folder) if spec.attachments else None,
        checkout=spec.root,
        directory=root / spec.folder,
        root=root,
        state=session.backend_state,
        cache=spec.caches / backend.name,
        model=spec.worker.model,
        effort=spec.worker.effort,
        resume=resume,
        mode=spec.mode,
        sandbox_flags=needs.flags,
        confined=spec.enforcer is not None,
        in_place=spec.in_place,
        interactive=interactive,
        mcp_servers=servers if backend.about.takes_mcp_servers else {},
    )
    launch = backend.call("launch", turn=turn, host=host)
    if not (launch and launch.argv):
        raise BrokenBackend(backend.name, "dispatch_launch", TypeError("it must return a Launch with argv"))
    withheld = project_settings.find(spec, turn, launch.project_settings)
    project_settings.refuse_if_exposed(spec, withheld)
    moved_to = None if spec.in_place else session.home / project_settings.FOLDER
    if withheld and prompt:
        turn = replace(turn, prompt=brief.withheld(withheld, moved_to) + turn.prompt)
        launch = backend.call("launch", turn=turn, host=host)
    if servers and not backend.about.takes_mcp_servers:
        launch.warnings.append(f"{backend.name} cannot take [mcp_servers], so it ran without them.")
    if images and not backend.about.takes_images:
        launch.warnings.append(f"{backend.name} takes no images, so the worker was only told where each file is.")
    identity = identity_of(backend.about, host, launch)
    if spec.worker.gh_token and not spec.sealed:
        launch.env["GH_TOKEN"] = _gh_token(host)
        site = host.env.get("GH_HOST") or "github.com"
        launch.hosts = [*launch.hosts, site, f"*.{site}"]
    launch.billing = spec.worker.billing or launch.billing
    launch.model = launch.model or turn.model
    settings = (setting for server in servers.values() for setting in server.env.items())
    launch.secrets += [value for name, value in settings if may_be_secret(name, value)]
    launch.secrets += map(os.fsdecode, secrets_in(launch.env))
    if launch.token:
        launch.secrets.append(launch.token.value)
    key = vars(host).get("key")  # only if the plugin read it, as the keyring may ask to be unlocked
    if key:
        launch.secrets.append(key.value)
    if launch.account is None:
        launch.account = key.source if key else ""
    variables = {name: host.env[name] for name in backend.about.account_variables if name in host.env}

    copies = _copy_logins(launch, needs) | {name: text.encode() for name, text in launch.secret_files.items()}
    # A worker that has a key of dispatch's, or another address, has no use for the user's login.
    uses_login = host.may_send() and not (key and not key.ambient)
    linked = launch.links.values()
    readable = [path for path in needs.logins if uses_login and path not in linked]
    readable += [path for path in needs.logins if path in linked and path.is_dir()]  # a folder is not copied
    given = [folder_in(session.folder), *filter(None, [moved_to])]
    if spec.in_place and spec.enforcer:
        given += instructions.ignored_in(root, backend.about.instruction_files)
    account = Account(launch.account, variables, launch.account_owner)
    network = worker_network(needs, launch, host, turn.mcp_servers.values())
    return Plan(backend, turn, launch, needs, host, account, copies, readable, given, network, identity, withheld)


def _copy_logins(launch: Launch, needs: Confinement) -> dict[str, bytes]:
    """Copy each login among the links, and add its tokens to the launch's secrets."""
    copies = {}
    for name, target in launch.links.items():
        entry, file = (target, target.file) if isinstance(target, LoginEntry) else (None, target)
        if (entry or file in needs.logins) and file.is_file() and (copy := copy_of(file.read_bytes(), entry)):
            copies[name] = copy.content
            launch.secrets += copy.secrets
    return copies


def sign_in_advice(plan: Plan) -> str | None:
    """What to do about a refusal, where the worker had no credential for its own address."""
    if plan.host.address and not plan.account.name:
        return f"No key was given for {plan.host.address}, so none was sent. `{plan.host.key_command}` stores one."
    return None


def _gh_token(host: Host) -> str:
    with suppress(Unreachable):
        tokens = {name: value for name in ("GH_TOKEN", "GITHUB_TOKEN") if (value := host.env.get(name))}
        if (reply := host.run(["gh", "auth", "token"], env=tokens)).exit_code == 0:
            return reply.stdout.strip()
    raise DispatchError(f"gh_token is set for {host.name}, but `gh auth token` gave none. Run `gh auth login`.")
