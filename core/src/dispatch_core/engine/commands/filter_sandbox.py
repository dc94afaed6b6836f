"""The sandbox for dispatch's own git, where that runs the user's filters on a worker's files.

A filter may run the worker's code, by name or through a tool that loads the project's settings. So it gets what the
worker may read, the git directory without the secrets in its settings, and the keys that it names itself. One that
names a file of the project gets no key, and only git's own part of that directory.
"""

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from dispatch_core.engine.commands.reach import git_settings_files, reading_policy
from dispatch_core.engine.verdict.denials import denials_in
from dispatch_core.sandbox.enforcers import confine
from dispatch_core.sandbox.environment import without_credentials
from dispatch_core.sandbox.installs import Installs
from dispatch_core.sandbox.policy import Policy
from dispatch_core.sessions.meta import Spec
from dispatch_core.support.files import write_atomically
from dispatch_core.support.places import name_for
from dispatch_core.system.process import Command
from dispatch_core.workspaces import filter_needs, git_settings
from dispatch_core.workspaces.filters import private_filters
from dispatch_core.workspaces.git import Confine, GitError
from dispatch_core.workspaces.repository import Repository


def git_sandbox(spec: Spec, home: Path) -> Confine | None:
    """Return how to confine our own git, if it could be made to run the worker's code. `home` is the session's."""
    repository = spec.repository
    if not (repository and spec.enforcer):
        return None
    config_was_writable = spec.in_place and spec.enforcer == "landlock"
    if not (private_filters(repository.config) or config_was_writable):
        return None
    return _FilterSandbox(spec, repository, home / "git-for-filters", config_was_writable)


class _FilterSandbox:
    def __init__(self, spec: Spec, repository: Repository, view: Path, config_was_writable: bool) -> None:
        # A filter such as `./clean.sh` runs the worker's copy of that script, so it is trusted no more than the worker.
        runs_project_files = filter_needs.names_project_files(repository.config, spec.root)
        needs = filter_needs.FilterNeeds()
        if not (runs_project_files or config_was_writable):
            needs = filter_needs.needs_of_filters(repository.config, spec.root)
        self._settings = repository.config
        if repository.common_dir / "config" not in map(Path, spec.allow_read):
            self._settings = filter_needs.settings_without_secrets(repository.config, needs)
        policy = _policy(spec, repository).offering(needs.files)
        self._withheld: list[Path] = []
        if runs_project_files:
            unneeded = set(filter_needs.unneeded_by_git(repository.common_dir))
            self._withheld = sorted(unneeded.difference(path.resolve() for path in spec.allow_read))
        self._policy = replace(policy.hiding(self._withheld), offline=runs_project_files)
        self._spec = spec
        self._git_dir = repository.common_dir
        self._view = view / name_for(repository.common_dir)  # a repository that has moved needs new links

    def wrap(self, command: Command, writable: list[Path]) -> Command:
        self._write_view()
        env = without_credentials(command.env, self._spec.pass_env)
        command.env = {name: value for name, value in env.items() if not name.startswith("GIT_CONFIG")}
        command.env |= {"GIT_COMMON_DIR": str(self._view), "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        policy = self._policy.granting("read", [self._view]).granting("write", writable)
        return confine(command, policy, self._spec.enforcer)

    def check(self, stderr: str) -> None:
        """Stop at a filter that lacks its key. Unless it is `required`, git would go on and store the plain text."""
        if "external filter" not in stderr:
            return
        hidden = [denial.path for denial in denials_in(stderr, self._policy) if not denial.is_write]
        # A filter may name its key by a relative path, or only be named like the folder that holds it.
        words = re.findall(r"[\w.-]+", stderr)
        hidden += [path for path in self._withheld if path.name in words and path.name != "config"]
        if hidden:
            flag = f"--allow-read {shlex.quote(str(hidden[0]))}"
            raise GitError(f"A git filter of yours failed on a hidden file. If it needs that, pass {flag}.")

    def _write_view(self) -> None:
        """Make a git directory that has the harmless settings, and links to the rest of the user's."""
        self._view.mkdir(parents=True, exist_ok=True)
        text = git_settings.config_text(filter_needs.flattened(self._settings))
        write_atomically(self._view / "config", os.fsencode(text))
        for entry in self._git_dir.iterdir():
            with suppress(FileExistsError):
                (self._view / entry.name).symlink_to(entry)


def _policy(spec: Spec, repository: Repository) -> Policy:
    installs = Installs(os.environ, repository.root)
    for command in filter_needs.filter_commands(repository.config):
        with suppress(ValueError):  # git would fail on it too
            installs.add_command([os.path.expanduser(word) for word in shlex.split(command)] or [""])
    lists_of_paths = [repository.root / file for file in git_settings.files_named(list(repository.config.items()))]
    policy = installs.added_to(reading_policy(spec, os.environ, None)).offering(lists_of_paths)
    policy = policy.granting("read", [repository.git_dir, repository.common_dir])
    policy = policy.hiding(git_settings_files(repository))
    lfs = repository.common_dir / "lfs"
    return policy.granting("write", [repository.store.objects, lfs, lfs / "objects"])  # which a worker may only read
