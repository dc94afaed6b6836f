"""Learning what each test did in one run of a verify command, with no change to the command."""

import sys
from pathlib import Path

from dispatch_core.evidence import junit
from dispatch_core.toolchain.records import MESSAGE_LIMIT, write_settings
from dispatch_core.toolchain.registry import Toolchains
from dispatch_core.toolchain.reports import Addition, Coverage, TestReport, TestResult, TestRun, combined

_WEIGHTS = {"skipped": 0, "passed": 1, "failed": 2}


def readable_folders() -> list[Path]:
    """Return what the command must be able to read, since some helpers run on dispatch's own Python."""
    return [Path(sys.base_prefix), Path(sys.prefix), Path(__file__).parents[2]]


def prepare(toolchains: Toolchains, run: TestRun) -> dict[str, str]:
    """Write the helpers into the run's folder, and return the whole environment to start the command with."""
    answers = toolchains.call("runners", "dispatch_prepare_tests", run=run)
    additions: list[Addition] = [addition for answer in answers for addition in answer]
    write_settings(run, additions)
    junit.note_start(run)
    env = dict(run.env)
    for addition in additions:
        parts = (addition.text, env.get(addition.variable))
        env[addition.variable] = addition.separator.join(part for part in parts if part)
    return env


def read(toolchains: Toolchains, run: TestRun, output: Path) -> list[TestReport]:
    """Return a report for each known runner that ran. `output` is a file of the command's stdout and stderr."""
    answers = toolchains.call("runners", "dispatch_read_tests", run=run, output=output)
    reports: list[TestReport] = [report for answer in answers for report in answer]
    reports += junit.read_new_files(toolchains, run, known=reports)
    _merge_repeats(reports)
    for report in reports:
        for test in report.tests:
            test.message = test.message.strip()[:MESSAGE_LIMIT]
    return reports


def coverage(reports: list[TestReport]) -> dict[str, Coverage]:
    """Return the coverage of each file over all these reports, which may come from several runs of the same files."""
    paths = {path for report in reports for path in report.coverage}
    return {path: combined(report.coverage[path] for report in reports if path in report.coverage) for path in paths}


def outcome_of(test: TestResult, reports: list[TestReport]) -> TestResult | None:
    """Return what became of a test in another run: its own result, or that of the group that kept it from running."""
    results = [result for report in reports for result in report.tests]
    if same := next((result for result in results if result.name == test.name), None):
        return same
    if test.file is None:
        return None
    groups = {result.file: result for result in results if result.is_group}
    places = (Path(test.file), *Path(test.file).parents)
    return next((groups[str(place)] for place in places if str(place) in groups), None)


def _merge_repeats(reports: list[TestReport]) -> None:
    """A test that ran several times, as under two interpreters, counts once. It failed if it failed anywhere."""
    kept: dict[str, TestResult] = {}
    for report in reports:
        for test in report.tests:
            if test.name not in kept or _WEIGHTS[test.status] > _WEIGHTS[kept[test.name].status]:
                kept[test.name] = test
    for report in reports:
        report.tests = [test for test in report.tests if kept[test.name] is test]
