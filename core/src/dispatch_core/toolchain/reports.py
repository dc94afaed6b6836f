"""What a toolchain is told of one run of a verify command, and what it reports of the tests in it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from msgspec import Struct

TestStatus = Literal["passed", "failed", "skipped"]


class TestResult(Struct, kw_only=True):
    name: str  # as its runner names it; the same from run to run and from tree to tree, and unique in a run
    status: TestStatus
    file: str | None = None  # that defines it, relative to the root; for a group it can be a folder, such as "."
    line: int | None = None
    message: str = ""  # why it failed or was skipped
    lacks_name: bool = False  # it failed for want of a module, function, attribute or parameter, or did not compile
    is_group: bool = False  # a file or package that could not be loaded or built, so that none of its tests ran


class Selection(Struct):
    """The tests to run: all that these files define, and these others. A toolchain that cannot choose runs more."""

    files: list[str] = []  # relative to the root
    tests: list[TestResult] = []  # from an earlier report
    functions: list[str] = []  # if any are given, a test in `files` is wanted only if its name holds one of them


class TestRun(Struct, kw_only=True):
    """One run of one verify command."""

    command: str
    root: Path  # of the files under test
    directory: Path  # where the command starts
    env: dict[str, str]  # that it starts with
    folder: Path  # empty at first, outside the root, and writable by the command: for reports and helpers
    only: Selection | None = None  # None: whatever the command runs
    measure: list[str] = []  # the files whose executed lines are wanted, relative to the root
    usual_seconds: float = 0  # what the command took on the base, if that is known


class Addition(Struct):
    """Text to put in front of a variable's value. A helper takes it out again before the tests start."""

    variable: str
    text: str
    separator: str = ":"


class Coverage(Struct):
    """The lines of one file that could run. Other lines hold nothing to run."""

    executed: set[int]
    missed: set[int]
    unknown: set[int] = set()  # not seen to run, but they may have, as in a process that was not measured


class TestReport(Struct):
    """What one runner did. One that started and ran no test gives a report with none."""

    runner: str
    tests: list[TestResult]
    coverage: dict[str, Coverage] = {}  # by path; a file that could not be measured is left out


def combined(measurements: Iterable[Coverage]) -> Coverage:
    """Return what several measurements of one file say together."""
    total = Coverage(set(), set(), set())
    for measurement in measurements:
        total.executed |= measurement.executed
        total.missed |= measurement.missed
        total.unknown |= measurement.unknown
    total.unknown -= total.executed
    total.missed -= total.executed | total.unknown
    return total
