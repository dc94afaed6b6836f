"""The files through which dispatch and the helpers inside a test runner talk. They lie in the run's folder.

`settings.json` tells helpers what is wanted. Each process of a runner appends JSON lines to a file of its own,
`records/RUNNER.ANYTHING`. A line is a test, with the fields of `TestResult`, or a `Measurement`. A later line about
a test replaces an earlier one, so a helper can record a test as failed when it begins, in case the process dies.
"""

import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from dispatch_core.toolchain.reports import Addition, Coverage, Selection, TestReport, TestResult, TestRun, combined

MESSAGE_LIMIT = 2000
RUNNING_FILE = "running.json"  # in which a helper that writes its records late names the test that it has reached
_FILE_LIMIT = 200 * 1024 * 1024
_LINE_LIMIT = 4 * 1024 * 1024

_T = TypeVar("_T")


class Measurement(msgspec.Struct):
    """A helper writes one with no coverage when it starts. If no other follows, no line is known to be missed."""

    coverage: dict[str, Coverage] | None


class Settings(msgspec.Struct):
    """What the helpers are told."""

    root: str  # with no link in it
    only: Selection | None
    measure: list[str]
    additions: list[Addition]
    usual_seconds: float

    def relative(self, path: str | Path) -> str | None:
        """Return a path as reports give it, or None if it lies outside the root."""
        real = Path(path).resolve()
        return real.relative_to(self.root).as_posix() if real.is_relative_to(self.root) else None

    def clean_environment(self) -> dict[str, str]:
        """Return this process's environment without dispatch's additions."""
        env = dict(os.environ)
        for addition in self.additions:
            text, separator = addition.text, addition.separator
            if text in (value := env.get(addition.variable, "")):
                env[addition.variable] = value.replace(text + separator, "").replace(separator + text, "")
                if env[addition.variable] == text:
                    del env[addition.variable]
        return env


def write_settings(run: TestRun, additions: list[Addition]) -> None:
    settings = Settings(str(run.root.resolve()), run.only, run.measure, additions, run.usual_seconds)
    (run.folder / "settings.json").write_bytes(msgspec.json.encode(settings))
    (run.folder / "records").mkdir(exist_ok=True)


def read_settings(folder: Path) -> Settings:
    return msgspec.json.decode((folder / "settings.json").read_bytes(), type=Settings)


def write_records(folder: Path, runner: str, records: Iterable[TestResult | Measurement]) -> None:
    """Write one more file of records, which also shows that the runner started."""
    with suppress(OSError):  # a full disk must not change the command's result
        path = folder / "records" / f"{runner}.{time.time_ns()}-{os.getpid()}"
        path.write_bytes(msgspec.json.Encoder().encode_lines(records))


def note_running(folder: Path, name: str) -> None:
    """Name the test that the runner has reached, for live progress."""
    with suppress(OSError):
        (folder / RUNNING_FILE).write_bytes(msgspec.json.encode({"name": name}))


def _record_files(run: TestRun, runner: str) -> list[Path]:
    """Return the files that the processes of one runner wrote."""
    try:
        names = os.listdir(run.folder / "records")
    except OSError:
        return []
    return [run.folder / "records" / name for name in sorted(names) if name.startswith(f"{runner}.")]


def read_records(run: TestRun, runner: str, lacks_name: Callable[[str], bool]) -> list[TestReport]:
    """Return the runner's report, if it started. `lacks_name` judges the message of a failure."""
    files = _record_files(run, runner)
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
        total = combined(parts)
        if not (total.executed or total.missed or total.unknown):
            continue
        # The tests that were not chosen, or the processes that were not measured, may run the other lines.
        if run.only is not None or len(parts) < len(measurements):
            total = Coverage(total.executed, set(), total.unknown | total.missed)
        coverage[path] = total
    return coverage
