"""Hooks through which a toolchain's test runners report each test, and run only chosen ones."""

from collections.abc import Iterable
from pathlib import Path

from dispatch_core.toolchain.hooks import hookspec
from dispatch_core.toolchain.reports import Addition, TestReport, TestRun


@hookspec
def dispatch_prepare_tests(run: TestRun) -> Iterable[Addition] | None:
    """Write helpers into `run.folder`, and return the additions to the environment that make runners load them.

    This is called before each verify command, whether or not the command starts one of this toolchain's runners.
    A helper must leave the command's output and exit code as they are, unless `run.only` chooses tests.
    Then the runner should exit with 0 whatever they do, so that the command goes on to its other runners.
    It must not reach a runner that the tests themselves start. `toolchain.records` has a format for what it finds.
    """


@hookspec
def dispatch_read_tests(run: TestRun, output: Path) -> Iterable[TestReport] | None:
    """Return a report for each runner that the command started. `output` holds its stdout and stderr.

    The tests' own code can write to `run.folder`, so read it with `toolchain.records`, which survives anything there.
    """
