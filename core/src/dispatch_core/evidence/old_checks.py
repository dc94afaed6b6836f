"""Whether a change that edits the checks also passes them as they were."""

from msgspec import Struct

from dispatch_core.evidence.runs import CheckRun, Checks
from dispatch_core.evidence.trees import Change
from dispatch_core.toolchain.reports import Selection
from dispatch_core.workspaces.changes import Entry, shown


class BrokenChecks(Struct):
    edits: list[str]  # the paths whose edits the pass needs
    tests: list[str]  # the old tests that fail without those edits


def broken_old_checks(change: Change, checks: Checks, result: CheckRun, base: CheckRun) -> BrokenChecks | None:
    edits, added_tests = change.checks.find()
    if not edits or _only_adds_tests(change, edits + added_tests, result, base):
        return None
    tree = change.checks.undone(edits + added_tests)  # the added tests may lean on the edited helpers
    paths = [entry.path for entry in edits]
    # An edit to a file of tests concerns only the tests in it. A helper's or the harness's may concern any.
    is_narrow = {test.file for test in base.tests.values()}.issuperset(paths)
    only = Selection(files=paths) if is_narrow else None
    for purpose in ("base-checks", "base-checks-again"):  # a failure must not be bad luck
        run = checks.on(tree, purpose, only=only)
        failing = [test.name for test in run.failed if result.status_of(test) != "failed"]
        red = [command for command in run.red_commands if not (command.has_failed_tests and not result.is_green)]
        if not (failing or red):
            return None
        if any(command.status == "error" for command in red):
            break  # it hung or could not start, and a repeat would only wait as long again
    return BrokenChecks(sorted(map(shown, paths)), failing)


def _only_adds_tests(change: Change, edits: list[Entry], result: CheckRun, base: CheckRun) -> bool:
    """Whether `result` has already run the old tests as they were."""
    for entry in edits:
        file = change.files.get(entry.path)
        if not file or change.checks.is_harness(entry.path) or not change.syntax.only_adds_tests(file):
            return False
        written = change.written_tests.get(entry.path)
        old_tests = [test for test in base.tests.values() if test.file == entry.path]
        if not written or any(test.replaces_change for test in written) or not (old_tests or entry.is_new):
            return False
        if any(test.status != "skipped" and result.status_of(test) != "passed" for test in old_tests):
            return False
    return True
