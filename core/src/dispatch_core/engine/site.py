"""Where a session's commands run, and what they may touch."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from dispatch_core.backends.logins import all_logins
from dispatch_core.sandbox.enforcers import confine
from dispatch_core.sandbox.environment import confined_environment, matches_any, without_credentials
from dispatch_core.sandbox.policy import Policy, hiding_secrets
from dispatch_core.sessions.meta import Spec
from dispatch_core.sessions.store import Session
from dispatch_core.support import places
from dispatch_core.support.files import remove, write_atomically
from dispatch_core.system.descendants import MARKER
from dispatch_core.system.process import Command
from dispatch_core.workspaces import package_managers
from dispatch_core.workspaces.dependencies import ask_ignored
from dispatch_core.workspaces.git import LOCATION_VARIABLES, Confine, joined, separated
from dispatch_core.workspaces.relocation import keeping_the_redirect
from dispatch_core.workspaces.staging import stage, unrecorded
from dispatch_core.workspaces.workspace import Workspace


class Site:
    """The session's workspace, or the user's own folder for a run in place."""

    def __init__(self, session: Session, spec: Spec, in_place: bool) -> None:
        self._session = session
        self._spec = spec
        self.workspace = None
        if spec.repository and not in_place:
            self.workspace = Workspace(spec.repository, session.home, spec.alias, self._git_sandbox)
        self.root = self.workspace.path if self.workspace else spec.root
        self.temporary = session.home / "tmp"
        self._packages = places.caches_for(spec.root) / "packages"

    def warm_up(self) -> None:
        if self._spec.enforcer:
            self._policy  # noqa: B018

    def note_ignored(self) -> None:
        """In place, what the user has ignored stays the user's, whatever the worker does to `.gitignore`."""
        assert self._spec.repository
        ignored = unrecorded(self._spec.repository.git, ask_ignored(self._spec.repository).items())
        self._session.home.mkdir(exist_ok=True)
        write_atomically(self._session.home / "ignored", joined(sorted({*self.ignored(), *ignored})))

    def ignored(self) -> list[str]:
        """As noted, so nothing for a workspace."""
        noted = self._session.home / "ignored"
        return separated(noted.read_bytes()) if noted.exists() else []

    def record_tree(self, since: str) -> str:
        """The files as they stand, where `since` is the commit that they last stood at."""
        if self.workspace:
            return self.workspace.record_tree()
        assert self._spec.repository
        with self._spec.repository.copied_index(self._git_sandbox()) as git:
            git("read-tree", "--reset", since)  # or a file would seem deleted once the worker ignores it
            return stage(git, leave_out=self.ignored())

    def relocated(self, command: str) -> str:
        return self.workspace.relocation.command(command) if self.workspace else command

    def script(self, command: str) -> str:
        """The command as it is run here, where `relocated` is how it is shown."""
        return keeping_the_redirect(self.relocated(command)) if self.workspace else command

    def environment(self, directory: Path, unset: Sequence[str] = ()) -> dict[str, str]:
        spec = self._spec
        if spec.enforcer:
            env = confined_environment(os.environ, spec.pass_env, self._packages)
        else:
            env = without_credentials(os.environ, spec.pass_env)
        dropped = {*LOCATION_VARIABLES, "OLDPWD"}
        env = {name: value for name, value in env.items() if not (name in dropped or matches_any(name, unset))}
        if self.workspace:
            env = self.workspace.relocation.environment(env, directory)
            env |= package_managers.variables_for(self.root, self.temporary)
        elif spec.enforcer:
            env |= package_managers.variables_in_place()
        return env | {"PWD": str(directory), "TMPDIR": str(self.temporary), MARKER: self._session.id}

    def confined(self, command: Command, *, may_edit: bool, also_writable: Sequence[Path] = ()) -> Command:
        """The command inside the sandbox, with an empty temporary folder."""
        remove(self.temporary)
        self.temporary.mkdir(parents=True)
        if not self._spec.enforcer:
            return command
        places.state_folder(str(self._packages.relative_to(places.state())))
        policy = self._policy.granting("read", [self.root])
        if may_edit:
            policy = policy.granting("write", [self.root])
        if not self.workspace:
            policy = policy.granting("read", [self.root / ".git"])
        policy = policy.granting("write", [self.temporary, self._packages, *also_writable, *self._spec.allow_write])
        return confine(command, policy, self._spec.enforcer)

    @cached_property
    def _policy(self) -> Policy:
        repository = self._spec.repository
        git_dirs = [repository.git_dir, repository.common_dir] if repository else []
        return hiding_secrets(all_logins()).granting("read", [self._spec.root, *git_dirs])

    def _git_sandbox(self) -> Confine | None:
        """How to confine our own git, if it could be made to run the worker's code."""
        repository = self._spec.repository
        if not (repository and self._spec.enforcer):
            return None
        # A filter such as `./clean.sh` would run the worker's copy of that script.
        has_filters = any(
            key.startswith("filter.") and not key.endswith(".required") and not value.startswith("git-lfs ")
            for key, value in repository.config.items()
        )
        config_was_writable = self._spec.in_place and self._spec.enforcer == "landlock"
        if not (has_filters or config_was_writable):
            return None
        stores = [repository.common_dir / "objects", repository.common_dir / "lfs"]

        def wrap(command: Command, writable: list[Path]) -> Command:
            command.env = without_credentials(command.env, self._spec.pass_env)
            return confine(command, self._policy.granting("write", [*writable, *stores]), self._spec.enforcer)

        return wrap
