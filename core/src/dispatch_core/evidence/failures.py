"""Telling a change's failures from old ones, and from bad luck."""

from dispatch_core.evidence.runs import CheckRun, Checks
from dispatch_core.evidence.trees import Change
from dispatch_core.toolchain.reports import Selection, TestResult


def failing_own_tests(change: Change, run: CheckRun, checks: Checks) -> list[TestResult]:
    """The worker's own tests that failed in `run`, and fail once more."""
    failed = [test for test in run.failed if change.wrote(test) or (test.is_group and change.touches(test.file))]
    if not failed:
        return []
    again = checks.on_change("verify-again", only=selecting(failed))
    return [test for test in failed if again.status_of(test) == "failed"]


def without_bad_luck(result: CheckRun, checks: Checks) -> tuple[CheckRun, list[str]]:
    """Run the new failures of a red result once more. Returns the result that counts, and what flipped."""
    first = result.red_commands[0]
    if first.status == "error":
        return result, []
    base = checks.on_base()
    new = [test for test in result.failed if base.status_of(test) != "failed"]
    if new:
        chosen = checks.on_change("verify-again", only=selecting(new))
        flipped = [test.name for test in new if chosen.status_of(test) == "passed"]
        if len(flipped) < len(new):
            return result, flipped
    elif result.failed or first.command in [command.command for command in base.red_commands]:
        return result, []
    # A test that passes alone may still fail among the others, so only a whole run shows that it was luck.
    # That run measures no lines, since measuring may be what the test could not bear.
    again = checks.on_change("verify")
    if new:
        return again, [test.name for test in new if again.status_of(test) == "passed"]
    return again, [] if first.command in [command.command for command in again.red_commands] else [first.command]


def fails_only_as_the_base(result: CheckRun, base: CheckRun) -> bool:
    """Whether each red command is red through tests, all of which fail on the base too."""
    is_explained = all(command.has_failed_tests and command.status == "failed" for command in result.red_commands)
    return is_explained and all(base.status_of(test) == "failed" and not test.is_group for test in result.failed)


def selecting(tests: list[TestResult]) -> Selection:
    """A selection of these results, among which a group stands for its whole file."""
    files = [test.file for test in tests if test.is_group and test.file]
    return Selection(files, [test for test in tests if not (test.is_group and test.file)])
