"""The JUnit XML files that a command wrote, whatever its language."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from dispatch_core.support.files import MEGABYTE
from dispatch_core.toolchain.records import open_plain_file, relative_to_root
from dispatch_core.toolchain.registry import Toolchains
from dispatch_core.toolchain.reports import TestReport, TestResult, TestRun

if TYPE_CHECKING:
    from junitparser import TestCase

_SIZE_LIMIT = 50 * MEGABYTE
_STARTED = "started"


class _File(msgspec.Struct, frozen=True):
    path: str
    size: int
    changed_at: int


def note_start(run: TestRun) -> None:
    """Note the time by the file system's own clock, so that no old report is taken as new."""
    (run.folder / _STARTED).touch()


def read_new_files(toolchains: Toolchains, run: TestRun, known: list[TestReport]) -> list[TestReport]:
    """Return one report of the files that the run wrote, without those that repeat what a `known` runner said."""
    try:
        started = (run.folder / _STARTED).lstat().st_ctime_ns
    except OSError:
        return []
    written, untouched_by_size = [], defaultdict(list)
    for file in _xml_files(toolchains, run.root):
        if file.changed_at > started:
            written.append(file)
        else:
            untouched_by_size[file.size].append(file)

    sources = _Sources(toolchains, run.root)
    new_files = []
    for file in sorted(written, key=lambda file: file.path):
        content = _content(file)
        if b"<testsuite" not in content:
            continue
        # A build copies the tests' sample files into its own folder.
        if any(_content(other) == content for other in untouched_by_size[file.size]):
            continue
        if (tests := _parse(run, content, sources)) is not None:
            new_files.append(tests)
    if not new_files:
        return []

    known_words = _words_by_last_word(known)
    unknown = [tests for tests in new_files if not _repeats(tests, known_words)]
    if known and not any(unknown):
        return []
    return [TestReport("junit", [test for tests in unknown for test in tests])]


class _Sources:
    """Finds a source file by a class name, for the reports that give no file."""

    def __init__(self, toolchains: Toolchains, root: Path) -> None:
        self._toolchains = toolchains
        self._root = root

    def file_of(self, class_name: str) -> str | None:
        parts = class_name.partition("$")[0].split(".")
        ending = "/" + "/".join(parts)
        paths = [path for path in self._by_stem.get(parts[-1], ()) if os.path.splitext(path)[0].endswith(ending)]
        return os.path.relpath(paths[0], self._root) if len(paths) == 1 else None

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        endings = tuple(ending for toolchain in self._toolchains for ending in toolchain.about.sources)
        index = defaultdict(list)
        for path in _walk(self._toolchains, self._root, endings):
            index[Path(path).stem].append(path)
        return index


def _xml_files(toolchains: Toolchains, root: Path) -> Iterator[_File]:
    for path in _walk(toolchains, root, (".xml", ".XML")):
        with suppress(OSError):
            status = os.lstat(path)
            yield _File(path, status.st_size, status.st_ctime_ns)


def _walk(toolchains: Toolchains, root: Path, endings: tuple[str, ...]) -> Iterator[str]:
    """Yield the files with these endings, outside the folders of dependencies. `os.walk` fails on deep folders."""
    skipped = ("/.git", *(ending for toolchain in toolchains for ending in toolchain.about.dependencies))
    folders = [str(root)]
    for folder in folders:  # which grows
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.endswith(endings):
                    yield entry.path
                elif entry.is_dir(follow_symlinks=False) and not entry.path.endswith(skipped):
                    folders.append(entry.path)


def _content(file: _File) -> bytes:
    with suppress(OSError), open(file.path, "rb", opener=open_plain_file) as opened:
        return opened.read(_SIZE_LIMIT)
    return b""


def _parse(run: TestRun, content: bytes, sources: _Sources) -> list[TestResult] | None:
    """Return the tests of a file, or None if it is no report."""
    from junitparser import JUnitXml, JUnitXmlError, TestCase, TestSuite

    if b"<!ENTITY" in content:  # no runner declares one, and it can expand without bound
        return None
    tests = []
    repeats: dict[str, int] = defaultdict(int)
    try:
        document = JUnitXml.fromstring(content)
        groups = [(suite.name or "", suite) for suite in document]
        while groups:
            title, suite = groups.pop(0)
            groups += [(f"{title}.{inner.name}", inner) for inner in suite.iterchildren(TestSuite)]
            tests += [_result(run, title, case, sources) for case in suite.iterchildren(TestCase)]
        tests += [_result(run, "", case, sources) for case in document.iterchildren(TestCase)]
    except (JUnitXmlError, SyntaxError, ValueError, LookupError):
        return None
    for test in tests:
        repeats[test.name] += 1
        if repeats[test.name] > 1:
            test.name += f" #{repeats[test.name]}"
    return tests


def _result(run: TestRun, suite: str, case: "TestCase", sources: _Sources) -> TestResult:
    from junitparser import Skipped

    name = ".".join(part for part in (case.classname or suite, case.name) if part)
    test = TestResult(name=name.replace(f"{run.root}/", ""), status="passed")
    if file := case._elem.get("file"):
        test.file = relative_to_root(run, run.directory / file)
    elif case.classname:
        test.file = sources.file_of(case.classname)
    for result in case.result:
        test.message = "\n".join(part for part in (result.message, result.text) if part)
        if not isinstance(result, Skipped):
            test.status = "failed"
            break
        test.status = "skipped"
    return test


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.lower())


def _words_by_last_word(reports: list[TestReport]) -> dict[str, list[set[str]]]:
    index = defaultdict(list)
    for report in reports:
        for test in report.tests:
            if words := _words(test.name):
                index[words[-1]].append(set(words))
    return index


def _repeats(tests: list[TestResult], known: dict[str, list[set[str]]]) -> bool:
    """Whether a known runner has reported these tests. Each format joins the same words in its own way."""
    sample = tests[:: len(tests) // 50 + 1]
    matches = 0
    for test in sample:
        words = _words(test.name)
        # Some reporters add a class name of their own, such as "test".
        if words and any(len(set(words) - other) <= 1 for other in known.get(words[-1], ())):
            matches += 1
    return matches * 2 >= len(sample)
