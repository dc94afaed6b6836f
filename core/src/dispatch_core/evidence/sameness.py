"""Whether the checks show that a change leaves behaviour as it was."""

from dispatch_core.evidence.coverage import changed_code, line_coverage
from dispatch_core.evidence.runs import CheckRun, Checks
from dispatch_core.evidence.trees import Change
from dispatch_core.sessions.evidence import Evidence
from dispatch_core.toolchain.reports import Selection


def old_tests_run_the_change(
    change: Change, checks: Checks, result: CheckRun, base: CheckRun, evidence: Evidence
) -> bool:
    """Whether the tests that pass before and after run every changed line. New tests say nothing of the base."""
    if not base.is_green or evidence.vanished or evidence.uncovered or evidence.changed_lines == 0:
        return False
    old = [test for test in result.passed if base.status_of(test) == "passed"]
    if not old or not changed_code(change):
        return False
    if evidence.changed_lines and len(old) == len(result.passed):
        return True
    if not (evidence.changed_lines or result.coverage):
        return False  # the runner cannot measure
    again = checks.on_change("old-tests", only=Selection(tests=old), measure=list(changed_code(change)))
    lines, uncovered = line_coverage(change, again, None)
    return bool(lines) and not uncovered
