"""Whether a change that edits the checks also passes them as they were."""

from msgspec import Struct

from dispatch_core.evidence.failures import selecting
from dispatch_core.evidence.runs import CheckRun, Checks
from dispatch_core.evidence.trees import Change
from dispatch_core.toolchain.reports import Selection, TestResult
from dispatch_core.workspaces.changes import Entry, shown


class BrokenChecks(Struct):
    edits: list[str]  # the paths whose edits the pass needs
    tests: list[str]  # the old tests that fail without those edits


class OldChecks(Struct):
    """The change's code with the checks as they were."""

    tree: str
    paths: list[str]  # whose edits are undone
    only: Selection | None  # the tests that those edits may concern

    @classmethod
    def of(cls, change: Change, result: CheckRun, base: CheckRun) -> "OldChecks | None":
        """Returns None if `result` has already run the old checks."""
        edits, added_tests = change.checks.find()
        if not edits or _only_adds_tests(change, edits + added_tests, result, base):
            return None
        tree = change.checks.undone(edits + added_tests)  # the added tests may lean on the edited helpers
        paths = [entry.path for entry in edits]
        # An edit to a file of tests concerns only the tests in it. A helper's or the harness's may concern any.
        if {test.file for test in base.tests.values()}.issuperset(paths):
            return cls(tree, paths, Selection(files=paths))
        return cls(tree, paths, None)

    def run(self, checks: Checks, purpose: str) -> CheckRun:
        return checks.on(self.tree, purpose, only=self.only)


def broken_old_checks(change: Change, checks: Checks, result: CheckRun, base: CheckRun) -> BrokenChecks | None:
    """Run the old checks on the change's code. A failure counts if it comes twice, as it may be bad luck."""
    if not (old := OldChecks.of(change, result, base)):
        return None
    run = old.run(checks, "base-checks")
    if not _is_broken(run, result):
        return None
    failing = _new_failures(run, result)
    # One that hung or could not start is not repeated, since that would only wait as long again.
    if not any(command.status == "error" for command in run.commands):
        if failing:
            run = checks.on(old.tree, "base-checks-again", only=selecting(failing))
            failing = _new_failures(run, result)
        if not failing:  # a test that passes alone may still fail among the others
            run = old.run(checks, "base-checks-again")
            if not _is_broken(run, result):
                return None
            failing = _new_failures(run, result)
    return BrokenChecks(sorted(map(shown, old.paths)), [test.name for test in failing])


def _new_failures(run: CheckRun, result: CheckRun) -> list[TestResult]:
    return [test for test in run.failed if result.status_of(test) != "failed"]


def _is_broken(run: CheckRun, result: CheckRun) -> bool:
    """Whether `run` is red in a way that `result` is not."""
    red = [command for command in run.red_commands if result.is_green or not command.has_failed_tests]
    return bool(red or _new_failures(run, result))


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
