"""Verifying the base while the worker works, so that the verdict need not wait for it."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from dispatch_core.engine.commands.runner import CommandRunner
from dispatch_core.engine.endings import Ending, StopRequests
from dispatch_core.engine.verdict.side_workspace import SideWorkspace
from dispatch_core.evidence.runs import CheckRun
from dispatch_core.sessions.meta import Spec
from dispatch_core.workspaces.setup_output import before_setup
from dispatch_core.workspaces.workspace import Workspace

if TYPE_CHECKING:
    from dispatch_core.system.background import Background

_SHORTEST_DELAY = 1.0  # seconds


class EarlyBase:
    """A run of verify on the base, in a second workspace, while the worker works.

    It has ports of its own. A failure here counts only once the workspace repeats it.
    """

    def __init__(self, spec: Spec, runner: CommandRunner, stop: StopRequests) -> None:
        self._spec = spec
        self._runner = runner
        self._stop = stop
        self._base: str | None = None
        self._due: float | None = None
        self._process: Background[CheckRun] | None = None
        self._result: CheckRun | None = None
        stop.meanwhile = self._start_if_due

    def plan(self, base: str | None) -> None:
        """Have it start soon, unless it could share something with the worker's own commands."""
        spec = self._spec
        may_share = spec.allow_write or spec.allow_host or spec.network == "open"
        can_isolate = spec.enforcer == "bubblewrap" and not may_share
        if base != self._base and can_isolate and spec.verify.lines and not spec.read_only:
            self.close()
            self._base, self._due, self._result = base, time.monotonic() + self._delay(), None

    def postpone(self) -> None:
        """Count the delay afresh, if it has not started. Time that went on saving the turn says nothing of verify's."""
        if self._due:
            self._due = time.monotonic() + self._delay()

    def _delay(self) -> float:
        """A command that takes less time than a checkout is quicker without a second workspace."""
        folder = self._runner.shell.folder
        return max(_SHORTEST_DELAY, folder.seconds_to_build if isinstance(folder, Workspace) else 0)

    def result(self, seconds: float | None) -> CheckRun | None:
        """Wait for the run. Returns None if it never started, could not be set up, or takes longer than `seconds`."""
        self._due = None
        if self._process:
            began = time.monotonic()
            while not self._process.has_ended(0.05):
                self._stop.raise_if_asked()
                if seconds and time.monotonic() - began > seconds:
                    self.close()
                    return None
            self._result, self._process = self._process.close(), None
        return self._result

    def result_if_over(self) -> CheckRun | None:
        if self._process and self._process.has_ended(0):
            return self.result(None)
        return self._result

    def close(self) -> None:
        self._due = None
        if self._process:
            self._process.close()
            self._process = None

    def _start_if_due(self) -> None:
        if self._due and time.monotonic() >= self._due:
            from dispatch_core.system.background import Background

            self._due = None
            self._process = Background(self._verify_base)

    def _verify_base(self, should_stop: Callable[[], bool]) -> CheckRun:
        assert self._base
        silent = self._runner.unannounced(lambda: Ending("killed") if should_stop() else None)
        folder = silent.shell.folder
        commit = before_setup(folder, self._base) if isinstance(folder, Workspace) else self._base
        with SideWorkspace(self._spec, silent, "base", commit) as side:
            return side.runner.check(self._spec.verify, "early-base", keep_going=True)
