"""The files through which dispatch and the helpers inside a test runner talk. They lie in the run's folder.

`settings.json` tells helpers what is wanted. Each process of a runner appends JSON lines to a file of its own,
`records/RUNNER.ANYTHING`. A line is a test, with the fields of `TestResult`, or a `Measurement`. A later line about
a test replaces an earlier one, so a helper can record a test as failed when it begins, in case the process dies.
"""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from dispatch_core.toolchain.reports import Addition, Coverage, TestReport, TestResult, TestRun, combined

MESSAGE_LIMIT = 2000
_FILE_LIMIT = 200 * 1024 * 1024
_LINE_LIMIT = 4 * 1024 * 1024

_T = TypeVar("_T")


class Measurement(msgspec.Struct):
    """A helper writes one with no coverage when it starts. If no other follows, no line is known to be missed."""

    coverage: dict[str, Coverage] | None


def write_settings(run: TestRun, additions: list[Addition]) -> None:
    """Tell the helpers the root, the tests to run, the files to measure, and what to take out of the environment."""
    only = None
    if run.only is not None:
        only = {"files": run.only.files, "tests": run.only.tests}
    settings = {"root": str(run.root.resolve()), "only": only, "measure": run.measure, "additions": additions}
    (run.folder / "settings.json").write_bytes(msgspec.json.encode(settings))
    (run.folder / "records").mkdir(exist_ok=True)


def record_files(run: TestRun, runner: str) -> list[Path]:
    """Return the files that the processes of one runner wrote."""
    try:
        names = os.listdir(run.folder / "records")
    except OSError:
        return []
    return [run.folder / "records" / name for name in sorted(names) if name.startswith(f"{runner}.")]


def read_records(run: TestRun, runner: str, lacks_name: Callable[[str], bool]) -> list[TestReport]:
    """Return the runner's report, if it started. `lacks_name` judges the message of a failure."""
    files = record_files(run, runner)
    if not files:
        return []
    tests: list[TestResult] = []
    measurements: list[Measurement] = []
    for file in files:
        tests += {test.name: test for test in read_json_lines(file, TestResult)}.values()
        measurements += list(read_json_lines(file, Measurement))[-1:]
    for test in tests:
        if test.status == "failed" and lacks_name(test.message):
            test.lacks_name = True
    return [TestReport(runner, tests, _coverage(run, measurements))]


def read_json_lines(path: Path, kind: type[_T]) -> Iterator[_T]:
    """Yield the lines of an untrusted file that decode as `kind`."""
    decoder = msgspec.json.Decoder(kind)
    for line in read_lines(path):
        with suppress(msgspec.DecodeError, RecursionError):
            yield decoder.decode(line)


def read_lines(path: Path) -> Iterator[str]:
    """Yield the lines of an untrusted file, up to a limit. A link, a pipe or a missing file has none."""
    with suppress(OSError), open(path, "rb", opener=open_plain_file) as file:
        while file.tell() < _FILE_LIMIT and (line := file.readline(_LINE_LIMIT)):
            yield line.decode(errors="replace").rstrip("\r\n")


def open_plain_file(path: str | Path, flags: int) -> int:
    """An opener for `open` that follows no link and waits on no pipe."""
    descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(f"{path} is not a plain file")
    return descriptor


def relative_to_root(run: TestRun, path: str | Path) -> str | None:
    """Return a path as reports give it, or None if it lies outside the root."""
    for root in (run.root, run.root.resolve()):
        if (normal := Path(os.path.normpath(path))).is_relative_to(root):
            return normal.relative_to(root).as_posix()
    return None


def _coverage(run: TestRun, measurements: list[Measurement]) -> dict[str, Coverage]:
    coverage = {}
    for path in run.measure:
        parts = [each.coverage[path] for each in measurements if each.coverage and path in each.coverage]
        if not parts:
            continue
        total = combined(parts)
        if len(parts) < len(measurements):
            total = Coverage(total.executed, set(), total.unknown | total.missed)
        coverage[path] = total
    return coverage
