"""The variables and the sandbox that a session's commands get."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from dispatch_core.engine.commands.caps import CapWatch, with_kernel_limits
from dispatch_core.engine.commands.filter_sandbox import git_sandbox
from dispatch_core.engine.commands.network import WorkerNetwork, reach_of
from dispatch_core.engine.commands.project_variables import user_variables
from dispatch_core.engine.commands.reach import reading_policy
from dispatch_core.engine.commands.sealing import Seal
from dispatch_core.engine.commands.user_tools import Tools
from dispatch_core.network.routing import behind_proxy
from dispatch_core.network.variables import certificate_paths
from dispatch_core.sandbox.enforcers import guarded
from dispatch_core.sandbox.environment import confined_environment, without_credentials
from dispatch_core.sandbox.policy import Policy
from dispatch_core.sandbox.temporary import temporary_folder, temporary_variables
from dispatch_core.sessions.meta import Spec
from dispatch_core.support import places
from dispatch_core.support.files import remove
from dispatch_core.support.globs import matches_any
from dispatch_core.system.descendants import MARKER
from dispatch_core.system.process import Command
from dispatch_core.workspaces.git import LOCATION_VARIABLES
from dispatch_core.workspaces.user_folder import UserFolder
from dispatch_core.workspaces.workspace import Workspace


class Shell:
    """Gets commands ready to run in one folder: a workspace, or the user's own."""

    def __init__(self, spec: Spec, session_id: str, folder: Workspace | UserFolder, temporary: Path) -> None:
        self.folder = folder
        self.temporary = temporary
        self.home = places.state() / "work" / session_id
        self._spec = spec
        self._session_id = session_id

    @property
    def checkout(self) -> Path:
        return self._spec.root

    @cached_property
    def policy(self) -> Policy | None:
        """What holds for every command here, or None without a sandbox."""
        if not self._spec.enforcer:
            return None
        ignored = self.folder.ignored_in_checkout if isinstance(self.folder, Workspace) else None
        return reading_policy(self._spec, self.user_variables, self.home / "git-settings", ignored)

    @cached_property
    def user_variables(self) -> dict[str, str]:
        """The user's own, with those that the project's environment manager adds."""
        return user_variables(self._spec, self.home)

    @cached_property
    def _tools(self) -> Tools:
        return Tools(self._spec, self.folder, self.user_variables, self.temporary.with_suffix(".settings"))

    @cached_property
    def _seal(self) -> Seal:
        assert self._spec.repository
        return Seal(self._spec.repository, own=[self.home, self._spec.caches, self.temporary.parent])

    def in_new_workspace(self, name: str) -> "Shell":
        """A shell in another workspace of the session, which is yet to be built."""
        spec = self._spec
        assert spec.repository
        path = spec.workspace_in(self.home / name)
        workspace = Workspace(
            spec.repository, path, spec.alias, lambda: git_sandbox(spec, self.home), spec.path_dependencies, spec.sealed
        )
        return Shell(spec, self._session_id, workspace, temporary_folder(self._session_id, name[:4]))

    def reading_checkout(self) -> "Shell":
        """A shell in the user's own folder, where a command can write nothing and reach no network."""
        spec = replace(self._spec, read_only=True, in_place=True)
        folder = UserFolder(spec.repository, spec.root, self.home, lambda: git_sandbox(spec, self.home))
        shell = Shell(spec, self._session_id, folder, self.temporary)
        shell.go_offline()
        return shell

    def watch_caps(self) -> CapWatch:
        """A watch for the command that is about to start."""
        return CapWatch(self._spec.caps if self._spec.enforcer else None, self._session_id)

    def go_offline(self) -> None:
        assert self.policy
        self.policy = replace(self.policy, offline=True)

    @property
    def lets_commands_edit(self) -> bool:
        """Whether the project's own commands may write here. In a workspace they may, even if the worker may not."""
        return isinstance(self.folder, Workspace) or not self._spec.read_only

    def environment(self, directory: Path, unset: Sequence[str] = (), for_worker: bool = False) -> dict[str, str]:
        spec = self._spec
        if spec.enforcer:
            env = confined_environment(self.user_variables, spec.pass_env)
        else:
            env = without_credentials(self.user_variables, spec.pass_env)
        dropped = {*LOCATION_VARIABLES, "OLDPWD"}
        env = {name: value for name, value in env.items() if not (name in dropped or matches_any(name, unset))}
        env = self.folder.environment(env, directory, self.temporary)
        env |= self._tools.variables(env, directory, for_worker)
        return env | temporary_variables(self.temporary) | {"PWD": str(directory), MARKER: self._session_id}

    def confined(
        self,
        command: Command,
        *,
        may_edit: bool,
        also_writable: Sequence[Path] = (),
        also_readable: Sequence[Path] = (),
        keychain: bool = False,
        widen: Callable[[Policy], Policy] = lambda policy: policy,
        worker: WorkerNetwork | None = None,
    ) -> Command:
        """The command inside the sandbox, with an empty temporary folder."""
        remove(self.temporary)
        self.temporary.mkdir(parents=True)
        if not self.policy:
            return command
        command = with_kernel_limits(command, self._spec.caps)
        toolchains = self.folder.toolchains
        needs = toolchains.call("workspace", "dispatch_access", env=os.environ, checkout=self._spec.root)
        policy = widen(self.policy).granting("read", [path for access in needs for path in access.readable])
        policy = self._tools.granted(policy, for_worker=worker is not None)
        policy = policy.granting("write" if may_edit else "read", [self.folder.path])
        if isinstance(self.folder, UserFolder):
            policy = policy.granting("read", [self.folder.path / ".git"])
        policy = policy.granting("read", also_readable)
        if keychain:
            policy = policy.with_keychain()
        policy = policy.granting("write", [self.temporary, *also_writable, *self._spec.allow_write])
        policy = policy.granting("read", certificate_paths(command.env))
        if self._spec.sealed:
            policy = self._seal.applied_to(policy)
        if not policy.offline and (reach := reach_of(self._spec, self._session_id, self.folder.toolchains, worker)):
            return behind_proxy(command, policy, self._spec.enforcer, reach)
        return guarded(command, policy, self._spec.enforcer)
