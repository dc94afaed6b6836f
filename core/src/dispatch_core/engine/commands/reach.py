"""What a session's commands may read: the system, the user's toolchains, and the project without its secrets."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from dispatch_core.backends.logins import all_logins
from dispatch_core.engine.worker.launching import Plan
from dispatch_core.evidence.recording import readable_folders
from dispatch_core.sandbox.installs import Installs
from dispatch_core.sandbox.policy import Policy, hiding_secrets
from dispatch_core.sandbox.system_folders import with_system, without_users_sockets
from dispatch_core.sessions.meta import Spec
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import is_plain_file, write_atomically
from dispatch_core.support.places import name_for
from dispatch_core.support.secrets import SECRET_GIT_KEY, without_url_logins
from dispatch_core.toolchain.registry import installed
from dispatch_core.workspaces import ignored_secrets
from dispatch_core.workspaces.dependencies import Ignored, ask_ignored, included_files
from dispatch_core.workspaces.repository import Repository
from dispatch_core.workspaces.tool_files import holds_dependencies, is_cache

_SECRET_GIT_SETTING = rf"(?im)^\s*{SECRET_GIT_KEY}\s*=.*$"
_MOST_LOOKED_AT = 40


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
        secrets = ignored_secrets.secrets_among(spec.root, os.listdir(spec.root), by_name_only=True, builds=True)
        return _with_installs(policy.granting("read", [spec.root]).hiding(secrets), installs, spec)
    ignored = asked.items()
    installs.add(_dependency_folders(spec.root, ignored))
    if spec.alias and spec.alias.resolve() == spec.root:
        policy = policy.granting("read", [spec.alias])  # for the links that lead there
    if spec.in_place:
        policy = _with_own_folder(policy, spec, repository, ignored, notes)
    else:
        policy = _with_hidden_checkout(policy, spec, repository, ignored)
    return _with_installs(policy.granting("read", object_folders(repository)), installs, spec)


def _with_other_project(policy: Policy, folder: Path) -> Policy:
    """Make another project's folder readable, without its secrets and its git directory."""
    if not folder.is_dir():
        return policy.offering([folder])
    if repository := Repository.find(folder):
        secrets = ignored_secrets.secrets_among(repository.root, ask_ignored(repository).items(), builds=True)
    else:
        secrets = ignored_secrets.secrets_among(folder, os.listdir(folder), by_name_only=True, builds=True)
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
    return without_users_sockets(policy).granting("read", spec.allow_read)


def _with_hidden_checkout(policy: Policy, spec: Spec, repository: Repository, ignored: list[str]) -> Policy:
    """The checkout as a workspace sees it: hidden, so that no file that the user saves later can be read either."""
    root = repository.root
    if root in (path.resolve() for path in spec.allow_read):
        policy = policy.hiding(ignored_secrets.secrets_among(root, ignored))
    policy = policy.granting("hidden", [root, repository.git_dir, repository.common_dir])
    if Path.home().resolve().is_relative_to(root):  # a repository of dotfiles
        return policy
    return policy.offering(_settings_above_dependencies(root, ignored, spec.enforcer))


def _settings_above_dependencies(root: Path, ignored: list[str], enforcer: str | None) -> Iterator[Path]:
    """The project's files that a borrowed package may look for in the folders above its own.

    Under bubblewrap the others do not exist. Elsewhere a tool can see that they do, and fails if it cannot read one.
    """
    manifests = installed().manifests
    unlisted = {root / entry for entry in ignored}
    above = {root / folder for entry in ignored if holds_dependencies(root / entry) for folder in Path(entry).parents}
    for folder in above:
        if unlisted.isdisjoint((folder, *folder.parents)):
            files = (folder / name for name in os.listdir(folder) if name in manifests or enforcer != "bubblewrap")
            yield from (file for file in files if file not in unlisted and file.name != ".git" and is_plain_file(file))


def _dependency_folders(root: Path, ignored: list[str]) -> Iterator[Path]:
    """Git names only the outermost folder in which everything is ignored, so this looks just inside those too."""
    for entry in ignored:
        if holds_dependencies(path := root / entry):
            yield path
        elif entry.endswith("/") and not is_cache(entry[:-1]):
            with suppress(OSError), os.scandir(path) as inside:
                yield from filter(holds_dependencies, map(Path, islice(inside, _MOST_LOOKED_AT)))


def _with_own_folder(
    policy: Policy, spec: Spec, repository: Repository, ignored: list[str], notes: Path | None
) -> Policy:
    """The checkout for a run in place, where git must work. `.worktreeinclude` names the secrets that it may have."""
    root = repository.root
    policy = policy.granting("read", [root, repository.git_dir, repository.common_dir])
    sockets = [entry.name for entry in root.iterdir() if entry.is_socket()]  # which git does not list
    builds = not spec.read_only or bool(spec.verify.lines)
    if secrets := ignored_secrets.secrets_among(root, [*ignored, *sockets], builds=builds):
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
