"""Which of the changed lines the checks ran."""

from dispatch_core.evidence.runs import CheckRun
from dispatch_core.evidence.trees import Change
from dispatch_core.sessions.evidence import Uncovered
from dispatch_core.toolchain.reports import Coverage, combined
from dispatch_core.workspaces.changes import shown


def changed_code(change: Change) -> dict[str, frozenset[int]]:
    """The added lines of code in each source file that has some."""
    return {file.path: lines for file in change.sources if (lines := change.syntax.code_lines(file))}


def still_to_measure(change: Change, own: CheckRun | None) -> list[str]:
    """The source files with changed lines that the change's own tests have not run. Measuring slows a whole suite."""
    paths = []
    for path, lines in changed_code(change).items():
        measured = own.coverage.get(path) if own else None
        if not measured or lines & (measured.missed | measured.unknown):
            paths.append(path)
    return paths


def line_coverage(change: Change, result: CheckRun, own: CheckRun | None) -> tuple[int | None, list[Uncovered] | None]:
    """How many changed lines could run, and those that did not. Both are None unless every one was measured."""
    total, uncovered = 0, []
    if not result.runners:
        return None, None
    for path, lines in changed_code(change).items():
        by_own_tests = own.coverage.get(path) if own else None
        measured = result.coverage.get(path) or by_own_tests
        if measured and by_own_tests:
            measured = combined([measured, Coverage(by_own_tests.executed, set())])
        if not measured or lines & measured.unknown:
            return None, None
        total += len(lines & (measured.executed | measured.missed))
        if missed := sorted(lines & measured.missed):
            uncovered.append(Uncovered(shown(path), missed))
    return total, uncovered
