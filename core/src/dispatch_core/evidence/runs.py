"""One run of the verify commands, and how the evidence asks for more of them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

from msgspec import Struct

from dispatch_core.sessions.evidence import Counts
from dispatch_core.sessions.record import Verify, VerifyStatus
from dispatch_core.toolchain.reports import Coverage, Selection, TestResult


class CommandResult(Struct, dict=True):
    command: str
    status: VerifyStatus
    tail: str = ""
    runners: list[str] = []  # the known ones that it started
    tests: list[TestResult] = []
    seconds: float = 0

    @cached_property
    def groups(self) -> list[TestResult]:
        """The files and packages that could not be loaded or built."""
        return [test for test in self.tests if test.is_group]

    @property
    def has_failed_tests(self) -> bool:
        return any(test.status == "failed" for test in self.tests)


class CheckRun(Struct, dict=True):
    commands: list[CommandResult]
    log: str | None = None
    coverage: dict[str, Coverage] = {}
    seconds: float = 0
    times: int = 1  # how often each failure in it has been seen

    @cached_property
    def tests(self) -> dict[str, TestResult]:
        """Each test by its name. One that ran under several commands has failed if it failed under any."""
        results = [test for command in self.commands for test in command.tests]
        results.sort(key=lambda test: ("skipped", "passed", "failed").index(test.status))
        return {test.name: test for test in results}

    @property
    def failed(self) -> list[TestResult]:
        return [test for test in self.tests.values() if test.status == "failed"]

    @property
    def passed(self) -> list[TestResult]:
        return [test for test in self.tests.values() if test.status == "passed"]

    @property
    def skipped(self) -> list[TestResult]:
        return [test for test in self.tests.values() if test.status == "skipped"]

    @property
    def runners(self) -> list[str]:
        return list(dict.fromkeys(runner for command in self.commands for runner in command.runners))

    @property
    def test_commands(self) -> list[str]:
        """The commands that started a known runner."""
        return [command.command for command in self.commands if command.runners]

    @property
    def red_commands(self) -> list[CommandResult]:
        return [command for command in self.commands if command.status != "passed"]

    @property
    def is_green(self) -> bool:
        return not self.red_commands

    @property
    def counts(self) -> Counts:
        if not self.runners:
            return Counts()
        return Counts(len(self.passed) + len(self.failed), len(self.failed), len(self.skipped))

    @property
    def verify(self) -> Verify:
        """The run as the record has it: its first failure, or its end."""
        if self.is_green:
            return Verify("passed", tail=self.commands[-1].tail, log=self.log)
        first = self.red_commands[0]
        return Verify(first.status, tail=first.tail, log=self.log, command=first.command)

    def status_of(self, test: TestResult) -> str | None:
        """The status that a test of another run has in this one, or None if it did not run."""
        here = self.tests.get(test.name)
        return here.status if here else None


class Checks(Protocol):
    """Runs the verify commands: all of them unless `commands` names some, and all their tests unless `only` does."""

    def on_change(self, purpose: str, *, only: Selection | None = None, measure: Sequence[str] = ()) -> CheckRun:
        """Run them on the change, where the verdict counts."""

    def on(
        self, tree: str, purpose: str, *, only: Selection | None = None, commands: Sequence[str] = (),
        measure: Sequence[str] = (),
    ) -> CheckRun:  # fmt: skip
        """Run them on any tree, in a place where the change's own tests pass, so that a failure is the tree's."""

    def on_base(self) -> CheckRun:
        """Run them on the base, or wait for the run that is under way."""
