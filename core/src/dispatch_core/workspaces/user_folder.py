"""The user's own folder, where a run in place works."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from dispatch_core.support.files import write_atomically
from dispatch_core.toolchain.registry import Toolchains
from dispatch_core.workspaces import variables
from dispatch_core.workspaces.dependencies import ask_ignored
from dispatch_core.workspaces.git import Confine, joined, separated
from dispatch_core.workspaces.repository import Repository
from dispatch_core.workspaces.staging import Staged, stage, unrecorded
from dispatch_core.workspaces.tree_files import toolchains_at


class UserFolder:
    """The user's folder, used in place of a workspace.

    `home` holds what dispatch notes about it. A run that only reads has no repository.
    """

    def __init__(
        self, repository: Repository | None, path: Path, home: Path, sandbox: Callable[[], Confine | None]
    ) -> None:
        self.path = path
        self.private = home / "for-checkout"  # what its commands get outside it
        self._repository = repository
        self._ignored = home / "ignored"
        self._sandbox = sandbox

    @cached_property
    def toolchains(self) -> Toolchains:
        return toolchains_at(self.path, self._repository.git if self._repository else None)

    def note_ignored(self) -> None:
        """Note what the user has ignored, which stays theirs whatever the worker does to `.gitignore`."""
        assert self._repository
        ignored = unrecorded(self._repository.git, ask_ignored(self._repository).items())
        self._ignored.parent.mkdir(exist_ok=True)
        write_atomically(self._ignored, joined(sorted({*self.ignored(), *ignored})))

    def ignored(self) -> list[str]:
        return separated(self._ignored.read_bytes()) if self._ignored.exists() else []

    def record(self, since: str) -> Staged:
        """Record the files, which last stood at the commit `since`."""
        assert self._repository
        with self._repository.copied_index(self._sandbox()) as git:
            git("read-tree", "--reset", since)  # or a file would seem deleted once the worker ignores it
            return stage(git, since=since, leave_out=self.ignored())

    def relocated(self, command: str) -> str:
        return command

    def script(self, command: str) -> str:
        return command

    def environment(self, env: dict[str, str], directory: Path, temporary: Path) -> dict[str, str]:
        """The variables for a command that starts in `directory`."""
        return variables.with_toolchains(env, directory, self.toolchains, None, [])
