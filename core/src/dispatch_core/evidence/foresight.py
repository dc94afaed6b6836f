"""Asking the evidence's questions before verify has ended, on the guess that it will be green."""

from typing import Protocol

from msgspec.structs import replace

from dispatch_core.evidence.coverage import changed_code
from dispatch_core.evidence.old_checks import OldChecks
from dispatch_core.evidence.proof import ProofSearch
from dispatch_core.evidence.runs import CheckRun, Checks
from dispatch_core.evidence.trees import Change


class ChecksAhead(Checks, Protocol):
    """`Checks` that may have a second place, where they can make comparisons while verify runs in the first."""

    def can_go_ahead(self) -> bool: ...

    def go_ahead(self) -> None:
        """Start on the comparisons, if they can. The whole of verify must be about to run."""

    def own_tests_ahead(self) -> CheckRun | None:
        """Return the result of `try_own_tests` in that place, if it has one."""


def try_own_tests(change: Change, checks: Checks, base: CheckRun) -> CheckRun | None:
    """Run the change's own tests, and return the run if they pass. If not, no failure in this place says anything."""
    measure = list(changed_code(change))
    own = checks.on(change.commit, "proof-again", only=change.own_tests, commands=base.test_commands, measure=measure)
    return own if own.is_green and own.passed else None


def compare_ahead(change: Change, checks: Checks, base: CheckRun, own: CheckRun, allow_check_edits: bool) -> None:
    """Make the comparisons that `gather` will probably want. It decides nothing, so a wrong guess only wastes them."""
    expected = _expected_result(change, base, own)
    if not allow_check_edits and (old_checks := OldChecks.of(change, expected, base)):
        old_checks.run(checks, "base-checks")
    ProofSearch(change, checks, expected, base, own).find()


def _expected_result(change: Change, base: CheckRun, own: CheckRun) -> CheckRun:
    """Return the base's run, with the change's own tests in place of their earlier versions."""
    own_tests = {command.command: command.tests for command in own.commands}
    commands = []
    for command in base.commands:
        old_tests = [test for test in command.tests if not change.wrote(test)]
        commands.append(replace(command, tests=old_tests + own_tests.get(command.command, [])))
    return CheckRun(commands)
