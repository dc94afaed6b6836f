"""Running verify on a change, and on the other trees that the evidence compares it with."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Self

from msgspec.structs import replace

from dispatch_core.engine.commands.runner import CommandRunner
from dispatch_core.engine.verdict.early_base import EarlyBase
from dispatch_core.engine.verdict.side_workspace import SetupFailed, SideWorkspace
from dispatch_core.evidence.failures import selecting
from dispatch_core.evidence.runs import CheckRun, CommandResult
from dispatch_core.sessions.meta import Commands, Spec
from dispatch_core.toolchain.registry import Toolchains
from dispatch_core.toolchain.reports import Selection
from dispatch_core.workspaces import verify_view
from dispatch_core.workspaces.setup_output import before_setup, setup_output
from dispatch_core.workspaces.workspace import Workspace

# A comparison may hang where the change does not, as when the change ends an endless loop.
_SLOWER_AT_MOST = 5
_SPARE_SECONDS = 60


class Verifier(ExitStack):
    """The `Checks` of one verdict. While it is entered, a workspace holds only what would be applied."""

    def __init__(self, spec: Spec, base: str, commit: str, runner: CommandRunner, early_base: EarlyBase | None) -> None:
        super().__init__()
        self.untracked: list[str] = []  # what is in the workspace and not in the commit
        self.moved_aside: list[str] = []  # that, less what dispatch provided
        self.rewritten: list[str] = []  # the recorded files that verify itself changed
        self.toolchains: Toolchains | None = None  # where the change brings one that the base lacks
        self._spec = spec
        self._base, self._commit = base, commit
        self._runner = runner
        self._early_base = early_base
        self._base_run: CheckRun | None = None
        self._side: CommandRunner | None = None
        self._last_purpose: str | None = None
        self._was_switched = False
        self._time_limit: float | None = None

    def __enter__(self) -> Self:
        super().__enter__()
        if isinstance(workspace := self._runner.shell.folder, Workspace):
            self.callback(self._restore, workspace)
            self.untracked = workspace.untracked()
            self.moved_aside = verify_view.show_only(workspace, self._commit, self.untracked)
        if self._early_base:
            self._early_base.postpone()
        return self

    def on_change(self, purpose: str, *, only: Selection | None = None, measure: Sequence[str] = ()) -> CheckRun:
        runner, spec = self._runner, self._spec
        if failed_setup := self._show(runner, self._commit, purpose):
            return failed_setup
        keep_going = spec.allow_old_failures or spec.verify.is_detected
        result = runner.check(
            spec.verify, purpose, self.toolchains, only=only, measure=measure, keep_going=keep_going,
            earlier=self.finished_early_base(),
        )  # fmt: skip
        if result.is_green and not (only and result.runners):
            self.limit_time_by(result)
        return result

    def limit_time_by(self, green: CheckRun) -> None:
        """Stop a comparison that takes much longer than this run of the whole of verify."""
        self._time_limit = green.seconds * _SLOWER_AT_MOST + _SPARE_SECONDS

    def on(
        self, tree: str, purpose: str, *, only: Selection | None = None, commands: Sequence[str] = (),
        measure: Sequence[str] = (),
    ) -> CheckRun:  # fmt: skip
        chosen = Commands(list(commands or self._spec.verify.lines), self._spec.verify.folder)
        try:
            runner = self._comparing_runner()
        except SetupFailed as error:
            return CheckRun([CommandResult(line, "error", str(error)) for line in chosen.lines])
        if failed_setup := self._show(runner, tree, purpose):
            return CheckRun([replace(failed_setup.commands[0], command=line) for line in chosen.lines])
        return runner.check(
            chosen, purpose, self.toolchains, only=only, measure=measure, keep_going=True, seconds=self._time_limit
        )

    def on_base(self) -> CheckRun:
        if not self._base_run:
            early = self._early_base.result(self._time_limit) if self._early_base else None
            self._base_run = self._repeat_failures(early) if early else self.on(self._base, "base")
        return self._base_run

    def finished_early_base(self) -> CheckRun | None:
        """Return the base's run in the second workspace, if that is over."""
        return self._early_base.result_if_over() if self._early_base else None

    def _repeat_failures(self, early: CheckRun) -> CheckRun:
        """The early run, with whatever failed in it run again here, where the network is as it was for the change."""
        commands = []
        for command in early.commands:
            failed = [test for test in command.tests if test.status == "failed"]
            if command.status == "passed":
                commands.append(command)
                continue
            if failed and not any(test.is_group for test in failed):
                again = self.on(self._base, "base", only=selecting(failed), commands=[command.command])
                if all(again.status_of(test) == "failed" for test in failed):
                    commands.append(command)
                    continue
            commands += self.on(self._base, "base", commands=[command.command]).commands
        return CheckRun(commands, early.log, times=2)

    def _comparing_runner(self) -> CommandRunner:
        """Return the runner with which to verify other trees.

        A run in place gets a workspace for that, since the user's own files must not be swapped.
        """
        if isinstance(self._runner.shell.folder, Workspace):
            return self._runner
        if not self._side:
            side = self.enter_context(SideWorkspace(self._spec, self._runner, "compare", self._commit))
            verify_view.show_only(side.workspace, self._commit, side.workspace.untracked())
            self._side = side.runner
        return self._side

    def _show(self, runner: CommandRunner, tree: str, purpose: str) -> CheckRun | None:
        """Put a tree in the runner's workspace, and build it with `setup`. Returns the result if that failed."""
        workspace = runner.shell.folder
        if not isinstance(workspace, Workspace):
            return None
        is_change = tree == self._commit
        # Where setup made only dependencies, which is slow, they are brought up to date for the change alone.
        output = setup_output(workspace)
        is_first_verify = purpose == "verify" and not self._last_purpose
        rebuilds = bool(self._spec.setup.lines and (output.built or output.changed or is_first_verify))
        content = before_setup(workspace, tree) if rebuilds else tree
        if self._last_purpose or content != self._commit:
            self._note_rewritten(workspace, verify_view.switch(workspace, content))
            self._was_switched = True
        self._last_purpose = purpose
        if not rebuilds:
            return None
        setup = runner.run(self._spec.setup, "setup" if is_change else "base-setup")
        if setup.status == "passed":
            return None
        return CheckRun([CommandResult(setup.command or "", setup.status or "error", setup.tail or "")], setup.log)

    def _restore(self, workspace: Workspace) -> None:
        self._note_rewritten(workspace, verify_view.restore(workspace, self._was_switched))

    def _note_rewritten(self, workspace: Workspace, paths: list[str]) -> None:
        if self._last_purpose == "verify" and not self._side:
            by_setup = set(setup_output(workspace).changed)
            self.rewritten = [path for path in paths if path not in by_setup]
