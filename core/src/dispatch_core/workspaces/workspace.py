"""A private copy of the project for one session. It is only a cache: every turn is saved as a commit."""

import os
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from dispatch_core.support.files import make_room, remove, write_atomically
from dispatch_core.toolchain.registry import Toolchains, in_use
from dispatch_core.workspaces import (
    dependencies,
    filters,
    instructions,
    line_endings,
    needed_files,
    path_dependencies,
    spare,
    variables,
)
from dispatch_core.workspaces.copies import Copies
from dispatch_core.workspaces.git import Confine, Git, GitError, joined, separated
from dispatch_core.workspaces.listing import Listing
from dispatch_core.workspaces.private_git import write_private_git
from dispatch_core.workspaces.relocation import Relocation
from dispatch_core.workspaces.repository import Repository
from dispatch_core.workspaces.staging import Staged, stage
from dispatch_core.workspaces.tree_files import TreeFiles, toolchains_at


class Workspace:
    """Read and written through the user's git directory and an index of ours, never through its own `.git`.

    `home` holds it, and what dispatch notes about it. `siblings` are the path dependencies, relative to it.
    The `.git` of a `sealed` one holds only the commit that it was built from.
    """

    def __init__(
        self, repository: Repository, path: Path, alias: Path | None, sandbox: Callable[[], Confine | None],
        siblings: Sequence[str] = (), sealed: bool = False,
    ) -> None:  # fmt: skip
        self.repository = repository
        self.path = path
        self.top = path.parents[path_dependencies.levels_above(siblings)]  # holds it and the links to those
        self.home = self.top.parent
        self.private = self.home / "for-tree"  # what its commands get outside it
        self._siblings = siblings
        self._sealed = sealed
        self.relocation = Relocation(repository.root, path, alias)
        self.aside = self.home / "aside"  # what verify must not see
        self.verifying_marker = self.home / "trial"  # names the commit to return to after verify
        self.copies = Copies(path, self.home / "copies")
        self.seconds_to_build = 0.0  # if this process built it
        self.unlike_checkout: list[str] = []  # during verify, the change's paths that differ from the user's
        self._toolchains: Toolchains | None = None
        self._converts_endings = True  # until a checkout shows that git converts none
        self._records = self.home / "records"
        self._index = self._records / "index"
        self._ready = self.home / "ready"  # lists the paths that were provided: dependencies and set-up output
        self._sandbox = sandbox

    @cached_property
    def git(self) -> Git:
        return replace(self.repository.git, folder=self.path, index=self._index, confine=self._sandbox())

    @cached_property
    def ignored_in_checkout(self) -> dependencies.Ignored:
        return dependencies.ask_ignored(self.repository)

    @property
    def is_ready(self) -> bool:
        """False for one that is missing or half built, whose files say nothing about the worker's work."""
        return self._ready.exists() and self.path.is_dir()

    @property
    def provided(self) -> list[str]:
        return separated(self._ready.read_bytes())

    @property
    def ready_at(self) -> int:
        """When it was handed to the worker, in nanoseconds by the file system's clock."""
        return self._ready.stat().st_mtime_ns

    @property
    def toolchains(self) -> Toolchains:
        """Those in use in the files as they were last recorded."""
        if self._toolchains is None:
            self._toolchains = toolchains_at(self.path, self.git)
        return self._toolchains

    def build(
        self, commit: str, meanwhile: Callable[[], object] = lambda: None, instruction_files: Sequence[str] = ()
    ) -> list[str]:
        """Check out `commit` with the checkout's dependencies, and name the untracked paths that it added."""
        ignored, began = self.ignored_in_checkout, time.monotonic()
        self.remove()
        self.path.parent.mkdir(parents=True)
        recycled = spare.take_spare(self.repository, self.git, self._records, commit)
        self._records.mkdir(exist_ok=True)
        self.path.mkdir(exist_ok=True)
        checkout = self.git.start("read-tree", "--reset", "-u", commit)
        write_private_git(self.repository, self.path, commit, self.private / "filters", self._sealed)
        path_dependencies.link(self._siblings, self.repository.root, self.path, self.top)
        meanwhile()
        ignored_paths = [entry.rstrip("/") for entry in ignored.items()]
        files = TreeFiles(self.repository.git, commit)
        self._toolchains = in_use(files.paths, [self.repository.root / path for path in ignored_paths])
        checkout.output()
        self.seconds_to_build = time.monotonic() - began
        if recycled:
            self.git("clean", "-ffdxq")
        (self._records / "recipe").write_bytes(spare.checkout_recipe(self.repository))
        self._match_line_endings(commit)
        shutil.copy2(self._index, self.path / ".git/index")
        if filters.private_filters(self.repository.config):
            filters.write_stand_in(self.git, self.repository.config, self.private / "filters")
        named = dependencies.included_files(self.repository)
        named += instructions.among(ignored_paths, instruction_files, self.repository.root)
        included = [path for path in dict.fromkeys(named) if not os.path.lexists(self.path / path)]
        dependencies.copy_in(included, self.relocation)
        return included + self._provide(files, ignored_paths)

    def check_out(self, tree: str, *, is_clean: bool) -> None:
        """Put other content in place of the recorded files. `is_clean` says that none of those has been edited."""
        # A merge looks only at the files that differ, but it stops at anything that is in its way.
        is_merged = is_clean and self.git.start("read-tree", "-m", "-u", tree).finish()[0] == 0
        if not is_merged:
            self.git("read-tree", "--reset", "-u", tree)
        self._match_line_endings(tree)

    def _match_line_endings(self, tree: str) -> None:
        if self._converts_endings:
            repository = self.repository
            self._converts_endings = line_endings.match_checkout(self.git, repository.git, repository.config, tree)

    def _provide(self, files: TreeFiles, ignored: list[str]) -> list[str]:
        """Add the dependencies, generated files and test data that the checkout ignores, and name them."""
        borrowed = dependencies.borrow(ignored, files, self.toolchains, self.relocation)
        needed = needed_files.find(self.repository.git, ignored, files, self.toolchains)
        return borrowed + self.copies.bring(needed, self.repository)

    def mark_ready(self, provided: list[str]) -> None:
        self.copies.forget_rewritten()
        write_atomically(self._ready, joined(provided))

    def renew_ready(self) -> None:
        """Count all that has been written so far as there before the worker's next turn."""
        os.utime(self._ready)

    def record(self, since: str, leave_out: list[str] | None = None) -> Staged:
        """Record the files, which last stood at the commit `since`. What was provided is left out."""
        self.unlock()
        left_out = self.provided if leave_out is None else leave_out
        try:
            staged = self._stage(since, left_out)
        except GitError:  # the index may have named an object that the user had, and has just pruned
            staged = self._stage(since, left_out)
        if self._toolchains and not set(in_use(staged.added).names) <= set(self._toolchains.names):
            self._toolchains = None  # the worker has brought in another language
        return staged

    def _stage(self, since: str, leave_out: list[str]) -> Staged:
        """A failure leaves nothing in the index, such as the plain text of a file whose filter failed."""
        try:
            return stage(self.git, since=since, leave_out=leave_out, closed=self.fetched_submodules(), ours=True)
        except GitError:
            self.git("read-tree", since)
            raise

    def untracked(self) -> list[str]:
        """List the outermost paths that were not recorded, whether git ignores them or not."""
        return [path.rstrip("/") for path in self.git.start("ls-files", "-z", "--others", "--directory").items()]

    def move_out(self, paths: list[str], target: Path) -> None:
        """Move what could not be recorded to `target`, so that the workspace is again what was."""
        target.mkdir(exist_ok=True)
        for path in paths:
            (self.path / path).rename(make_room(target, path))
        self.git.start("checkout-index", "--index", "--quiet", "-z", "--stdin", stdin=joined(paths)).finish()

    def relocated(self, command: str) -> str:
        """A command with its paths into the checkout leading here."""
        return self.relocation.command(command)

    def script(self, command: str) -> str:
        """A command as it is run here, where `relocated` is how it is shown."""
        command = self.relocated(command)
        for toolchain in self.toolchains:
            command = toolchain.call("workspace", "dispatch_adapt_command", command=command) or command
        return command

    def environment(self, env: dict[str, str], directory: Path, temporary: Path) -> dict[str, str]:
        """The variables for a command that starts in `directory`."""
        env = self.relocation.environment(env) | variables.of_any_workspace(self.path, temporary)
        return variables.with_toolchains(env, directory, self.toolchains, self.relocation, self.unlike_checkout)

    def fetched_submodules(self) -> list[str]:
        """The submodules that a worker has initialised and the user has not. As files, they would wreck the user's."""
        if not (self.repository.root / ".gitmodules").exists():
            return []
        return Listing(self.git, with_changes=False).filled_submodules()

    def unlock(self) -> None:
        """Remove the index's lock. Only the holder of the session's lock uses the index, so it is a dead git's."""
        self._index.with_name("index.lock").unlink(missing_ok=True)

    def remove(self, *, keep_spare: bool = False) -> None:
        was_ready = self.is_ready
        self._ready.unlink(missing_ok=True)
        if keep_spare and was_ready:
            with suppress(FileNotFoundError):
                spare.keep_as_spare(self.repository, self.path, self._index, self._records / "recipe")
        for leftover in (self.top, self.private, self._records, self.aside, self.verifying_marker, self.copies.folder):
            remove(leftover)
