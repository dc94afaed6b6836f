"""Reading the lines of `cargo test` as they come, with its stdout and stderr in one pipe so that they keep order."""

import re
from contextlib import suppress
from pathlib import Path

import msgspec

from dispatch_core.toolchain.records import MESSAGE_LIMIT
from dispatch_core.toolchain.reports import TestStatus

_COLOUR = re.compile(r"\x1b(\[[\d;]*m|\(B)")
_PROGRESS = re.compile(r"(?= *[A-Z][a-z-]+ )[ A-Za-z-]{12} ")  # Cargo aligns its verb to the right of 12 columns
_RUNNING = re.compile(r"     Running (?:.* \((.+)\)$|`(?:.* )?(\S+/(?:deps|examples)/[^ `]+))")
_DOCTESTS = re.compile(r"   Doc-tests (\S+)$")
_FAILED = re.compile(r"error: (test|doctest|\d+ targets?) failed")
_COUNT = re.compile(r"running (\d+) tests?$")
_TEST = re.compile(r"test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\. (.*)")
_SECTION = re.compile(r"---- (.+) stdout ----$")
_SUMMARY = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored")


class Target(msgspec.Struct):
    """A library, a program or a file of tests, as Cargo's JSON describes it."""

    name: str
    kind: list[str]
    src_path: str
    test: bool = True
    doctest: bool = False


class _Message(msgspec.Struct):
    reason: str
    target: Target | None = None
    executable: str | None = None
    success: bool = True


class Suite(msgspec.Struct):
    """One run of the test harness."""

    target: Target | None
    is_doctests: bool
    statuses: dict[str, TestStatus] = {}
    messages: dict[str, str] = {}
    summary: list[int] | None = None  # its counts of passed, failed and ignored tests, unless it died

    @property
    def is_understood(self) -> bool:
        counts = [list(self.statuses.values()).count(status) for status in ("passed", "failed", "skipped")]
        return self.target is not None and self.summary in (None, counts)


class Output:
    def __init__(self) -> None:
        self.suites: list[Suite] = []
        self.build_errors = ""
        self.has_built: bool | None = None
        self._targets: dict[str, Target] = {}  # by the name of the executable, or of the library
        self._running: tuple[Target | None, bool] = (None, False)
        self._is_in_harness = False
        self._suite: Suite | None = None
        self._unfinished: str | None = None  # a test whose own output came between its name and its result
        self._section: str | None = None  # after the last result: the test whose captured output this is, or ""

    def read(self, raw: bytes) -> str:
        """Take one line, and return its kind: "json", "progress", "cargo", "output", or a test's status."""
        line = _COLOUR.sub("", raw.decode(errors="replace")).rstrip("\r\n")
        if self.has_built is None:
            return self._read_build(line)
        if self._section is None:
            if running := _RUNNING.match(line):
                return self._begin(self._targets.get(Path(running[1] or running[2]).name), is_doctests=False)
            if doctests := _DOCTESTS.match(line):
                return self._begin(self._targets.get(doctests[1].replace("-", "_")), is_doctests=True)
            if _FAILED.match(line):
                self._is_in_harness = False
        if not self._is_in_harness:
            return "cargo"
        if self._suite is not None:
            return self._read_harness(self._suite, line)
        if _COUNT.match(line):
            self._suite = Suite(*self._running)
            self.suites.append(self._suite)
        return "output"

    def _read_build(self, line: str) -> str:
        with suppress(msgspec.DecodeError):
            message = msgspec.json.decode(line, type=_Message)
            if message.reason == "build-finished":
                self.has_built = message.success
            elif message.target and message.executable:
                self._targets[Path(message.executable).name] = message.target
            elif message.target and message.target.doctest:
                self._targets[message.target.name.replace("-", "_")] = message.target
            return "json"
        if (self.build_errors or line.startswith("error")) and len(self.build_errors) < MESSAGE_LIMIT:
            self.build_errors += f"{line}\n"
        return "progress" if _PROGRESS.match(line) else "cargo"

    def _begin(self, target: Target | None, is_doctests: bool) -> str:
        self._running = (target, is_doctests)
        self._is_in_harness = True
        self._suite = self._unfinished = None
        return "progress"

    def _read_harness(self, suite: Suite, line: str) -> str:
        if summary := _SUMMARY.match(line):
            suite.summary = [int(count) for count in summary.groups()]
            self._suite = self._section = self._unfinished = None
        elif line in ("failures:", "successes:"):
            self._section = ""
        elif self._section is not None:
            if section := _SECTION.match(line):
                self._section = section[1]
            elif self._section and len(message := suite.messages.get(self._section, "")) < MESSAGE_LIMIT:
                suite.messages[self._section] = f"{message}{line}\n"
        elif test := _TEST.search(line):
            suite.statuses[test[1]] = "failed"  # until it ends
            self._unfinished = test[1]
            return self._read_result(suite, test[2])
        elif self._unfinished:
            self._read_result(suite, line)
        return "output"

    def _read_result(self, suite: Suite, text: str) -> str:
        assert self._unfinished is not None
        word, _, reason = text.partition(", ")
        statuses: dict[str, TestStatus] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
        if word not in statuses:
            return "output"
        suite.statuses[self._unfinished] = statuses[word]
        suite.messages[self._unfinished] = reason
        self._unfinished = None
        return statuses[word]
