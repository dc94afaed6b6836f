"""What a session's commands may read: the system, the user's toolchains, and the project without its secrets."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from dispatch_core.backends.logins import all_logins
from dispatch_core.engine.worker.launching import Plan
from dispatch_core.evidence.recording import readable_folders
from dispatch_core.sandbox.installs import Installs
from dispatch_core.sandbox.policy import Policy, hiding_secrets
from dispatch_core.sandbox.system_folders import with_system
from dispatch_core.sessions.meta import Spec
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import write_atomically
from dispatch_core.support.places import name_for
from dispatch_core.support.secrets import SECRET_GIT_KEY, without_url_logins
from dispatch_core.workspaces import ignored_secrets
from dispatch_core.workspaces.dependencies import Ignored, ask_ignored, included_files
from dispatch_core.workspaces.repository import Repository
from dispatch_core.workspaces.tool_files import holds_dependencies

_SECRET_GIT_SETTING = rf"(?im)^\s*{SECRET_GIT_KEY}\s*=.*$"


def reading_policy(spec: Spec, env: Mapping[str, str], notes: Path | None, asked: Ignored | None = None) -> Policy:
    """What every command of the session may read.

    `notes` takes harmless copies of git's settings. `asked` is a listing of the checkout that is already under way.
    """
    repository = spec.repository or Repository.find(spec.root)
    if repository and not asked:
        asked = ask_ignored(repository)
    policy = with_system(hiding_secrets(all_logins(spec.account.variables if spec.account else None)), spec.root)
    for dependency in spec.path_dependencies:
        policy = _with_other_project(policy, (spec.root / dependency).resolve())
    installs = Installs(env, spec.root)
    installs.add_toolchains()
    installs.add([Path(sys.prefix)])

    if not (repository and asked):
        secrets = ignored_secrets.secrets_among(spec.root, os.listdir(spec.root), by_name_only=True)
        return _with_installs(policy.granting("read", [spec.root]).hiding(secrets), installs, spec)
    ignored = asked.items()
    installs.add(path for entry in ignored if holds_dependencies(path := spec.root / entry))
    if spec.in_place:
        policy = _with_own_folder(policy, repository, ignored, notes)
    else:
        policy = _with_borrowed_folder(policy, repository, ignored)
    if spec.alias and spec.alias.resolve() == spec.root:
        policy = policy.granting(policy.access_to(spec.root), [spec.alias])
    return _with_installs(policy.granting("read", object_folders(repository)), installs, spec)


def _with_other_project(policy: Policy, folder: Path) -> Policy:
    """Make another project's folder readable, without its secrets and its git directory."""
    if not folder.is_dir():
        return policy.offering([folder])
    if repository := Repository.find(folder):
        secrets = ignored_secrets.secrets_among(repository.root, ask_ignored(repository).items())
    else:
        secrets = ignored_secrets.secrets_among(folder, os.listdir(folder), by_name_only=True)
    return policy.hiding([*secrets, folder / ".git"]).offering([folder])


def with_worker(policy: Policy, plan: Plan, checkout: Path) -> Policy:
    """Add the CLI, the user's MCP servers, and the files that its state folder links to."""
    installs = Installs(os.environ, checkout)
    servers = [[server.command, *server.args] for server in plan.turn.mcp_servers.values() if server.command]
    commands = [[word for word in plan.launch.argv if word != plan.turn.prompt], plan.launch.inner_argv, *servers]
    with suppress(DispatchError):  # a backend may have no program of its own
        commands.append([plan.host.executable])
    for argv in filter(None, commands):
        installs.add_command(argv)
    linked = [
        path for name, path in plan.launch.links.items() if isinstance(path, Path) and name not in plan.login_copies
    ]
    # The project decides where its own files lead, so those open nothing.
    linked = [path for path in (*linked, *plan.launch.readable) if not path.is_relative_to(plan.turn.root)]
    # People often keep each of their skills elsewhere, and link it into the CLI's folder.
    linked += [entry for folder in linked if folder.is_dir() for entry in folder.iterdir() if entry.is_symlink()]
    return installs.added_to(policy).offering(linked)


def _with_installs(policy: Policy, installs: Installs, spec: Spec) -> Policy:
    policy = installs.added_to(policy).granting("read", readable_folders())
    return policy.granting("read", spec.allow_read)


def _with_borrowed_folder(policy: Policy, repository: Repository, ignored: list[str]) -> Policy:
    """The checkout as a workspace sees it. Installs there name its folders, so it cannot be hidden whole."""
    policy = policy.granting("hidden", ignored_secrets.hidden_from_workspace(repository.root, ignored))
    policy = policy.granting("hidden", [repository.git_dir, repository.common_dir])
    if Path.home().resolve().is_relative_to(repository.root):  # a repository of dotfiles
        return policy
    return policy.granting("read", [repository.root])


def _with_own_folder(policy: Policy, repository: Repository, ignored: list[str], notes: Path | None) -> Policy:
    """The checkout for a run in place, where git must work. `.worktreeinclude` names the secrets that it may have."""
    root = repository.root
    policy = policy.granting("read", [root, repository.git_dir, repository.common_dir])
    if secrets := ignored_secrets.secrets_among(root, ignored):
        policy = policy.hiding(secrets).granting("read", [root / path for path in included_files(repository)])
    if not notes:
        return policy
    for file in git_settings_files(repository):
        text = os.fsdecode(file.read_bytes())
        if (harmless := re.sub(_SECRET_GIT_SETTING, "", without_url_logins(text))) != text:
            notes.mkdir(parents=True, exist_ok=True)
            write_atomically(notes / name_for(file), os.fsencode(harmless))
            policy = policy.replacing(file, notes / name_for(file))
    return policy


def git_settings_files(repository: Repository) -> Iterator[Path]:
    for pattern in (
        "config",
        "config.worktree",
        "worktrees/*/config.worktree",
        "modules/*/config",
        "modules/*/*/config",
    ):
        yield from (file.resolve() for file in repository.common_dir.glob(pattern) if file.is_file())


def object_folders(repository: Repository) -> list[Path]:
    """The history: the store's objects, the user's, and those that either borrows."""
    folders = [repository.store.objects, repository.common_dir / "objects"]
    for folder in folders:
        with suppress(OSError):
            lines = os.fsdecode((folder / "info/alternates").read_bytes()).splitlines()
            borrowed = (Path(os.path.normpath(folder / line)) for line in lines if line and not line.startswith("#"))
            folders += [path for path in borrowed if path not in folders]
    return [*folders, repository.common_dir / "lfs/objects"]
