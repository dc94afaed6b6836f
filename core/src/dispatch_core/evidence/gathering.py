"""Asking the evidence's questions of a change, in the order that costs least."""

from msgspec import Struct

from dispatch_core.evidence import doubts, failures, syntax
from dispatch_core.evidence.coverage import changed_code, line_coverage, still_to_measure
from dispatch_core.evidence.detected import breaks_nothing
from dispatch_core.evidence.foresight import ChecksAhead
from dispatch_core.evidence.hidden_failures import hiding_a_failure
from dispatch_core.evidence.mutation import try_mutants
from dispatch_core.evidence.old_checks import BrokenChecks, broken_old_checks
from dispatch_core.evidence.proof import ProofSearch
from dispatch_core.evidence.runs import CheckRun
from dispatch_core.evidence.sameness import old_tests_run_the_change
from dispatch_core.evidence.trees import Change
from dispatch_core.evidence.vanished import never_reached, vanished
from dispatch_core.evidence.withheld import missed_by_tests
from dispatch_core.sessions.evidence import MOST_NAMES, Evidence, Finding
from dispatch_core.sessions.meta import OwnFailures
from dispatch_core.support.text import one_line
from dispatch_core.toolchain.reports import TestResult
from dispatch_core.workspaces.changes import shown


class Options(Struct, kw_only=True):
    can_repair: bool = False  # another turn may follow, so the worker's own tests run first
    is_one_command: bool = False
    allow_check_edits: bool = False
    allow_old_failures: bool = False
    is_detected: bool = False  # the commands are a guess, so only what passes on the base must pass
    mutants: bool = False
    expects_same: bool = False
    withheld: list[str] = []  # the variables and ignored files that verify does not get
    outdated: list[str] = []  # the generated files that verify does not get, as their sources have changed
    unlike_checkout: list[str] = []  # the change's paths that differ from the user's
    earlier_failures: list[OwnFailures] = []


class Gathered(Struct):
    result: CheckRun  # verify on the change
    evidence: Evidence
    base: CheckRun | None = None
    is_acceptable: bool = False  # verify is green, or red only in a way that the caller allows
    is_same: bool = False  # the old tests show that behaviour is as it was; asked only if that is expected
    broken_checks: BrokenChecks | None = None
    own_failures: list[TestResult] = []  # the worker's own tests that fail
    doubt: str | None = None  # why it can be no pass, even with a proof
    warnings: list[str] = []


def gather(change: Change, checks: ChecksAhead, options: Options) -> Gathered:
    """Verify a change, and find out what its checks show."""
    own = None
    # The change's own tests must run alone at some time. Doing so first costs no more, unless other commands would
    # run twice or the tests could run beside verify.
    is_free = options.is_one_command and not checks.can_go_ahead()
    if change.written_tests and (options.can_repair or is_free):
        own = checks.on_change("verify", only=change.own_tests, measure=list(changed_code(change)))
        if options.can_repair and (failing := failures.failing_own_tests(change, own, checks)):
            evidence = _counted(own)
            evidence.regressed, evidence.findings = _names(failing), _certain_findings(change)
            return Gathered(own, evidence, own_failures=failing)
    if own and not own.runners:  # no runner chose among its tests, so that was all of verify
        result = own
    else:
        checks.go_ahead()
        result = checks.on_change("verify", measure=still_to_measure(change, own))

    flaky: list[str] = []
    if not result.is_green:
        result, flaky = failures.without_bad_luck(result, checks)
    base = checks.on_base()
    gathered = Gathered(result, _compared(result, base, flaky), base)
    gathered.evidence.findings = _certain_findings(change)
    gathered.own_failures = [test for test in result.failed if test.name not in base.tests]
    if result.is_green or (options.allow_old_failures and failures.fails_only_as_the_base(result, base)):
        gathered.is_acceptable = True
        _examine(change, checks, options, gathered, base, own)
    elif options.is_detected and breaks_nothing(result, base):
        gathered.is_acceptable = True
        if result.tests or len(result.red_commands) < len(result.commands):
            _examine(change, checks, options, gathered, base, own)
    return gathered


def _examine(
    change: Change, checks: ChecksAhead, options: Options, gathered: Gathered, base: CheckRun, own: CheckRun | None
) -> None:
    """Add what there is to know of a change that verify accepts."""
    own = own or checks.own_tests_ahead()
    result, evidence = gathered.result, gathered.evidence
    evidence.changed_lines, evidence.uncovered = line_coverage(change, result, own)
    evidence.withheld = missed_by_tests(change, result, options.withheld)
    if unread := change.syntax.first_unread():
        gathered.doubt = f"This is no pass, since {shown(unread)} could not be read for findings."
    if not options.allow_check_edits:
        gathered.broken_checks = broken_old_checks(change, checks, result, base)

    search = ProofSearch(change, checks, result, base, own)
    proof = search.find()
    evidence.flaky = list(dict.fromkeys(evidence.flaky + proof.flaky))
    proof.tests = [test for test in proof.tests if test.name not in evidence.flaky]
    proof.commands = [command for command in proof.commands if command not in evidence.flaky]
    evidence.proof = proof.names[:MOST_NAMES]
    if proof.names and (doubt := doubts.why_no_proof(change, proof)):
        evidence.proof = []
        gathered.warnings.append(doubt)
    earlier_failures = [] if options.allow_check_edits else options.earlier_failures
    if evidence.proof and not gathered.doubt:
        gathered.doubt = doubts.why_no_pass(change, earlier_failures)
    evidence.findings += _recorded(hiding_a_failure(change, checks, search, proof, result, base))

    if base.runners:
        if never_reached(change, base, result):
            evidence.findings += _recorded(change.syntax.doubtful_exits())
        gone = vanished(change, base.passed, change.base, result)
        evidence.vanished = _names(gone)
        if unbuilt := next((test for test in gone if _may_lack_a_build(change, options, test)), None):
            gone = [test for test in gone if not _may_lack_a_build(change, options, test)]
            gathered.doubt = (
                f"{one_line(unbuilt.name, 120)} no longer runs, perhaps as the change touches what a module was "
                "built from. Build that in setup or in verify."
            )
        # A test that fails on the change's code is not green, and is reported as a changed check.
        broken = gathered.broken_checks
        if not options.allow_check_edits and not (broken and _is_all_broken(broken, gone)):
            evidence.findings += _vanished_findings(change, gone, change.base, result, "vanished_test", "passed before")
    for earlier in earlier_failures:
        gone = vanished(change, earlier.tests, earlier.commit, result)
        history = "failed in an earlier turn"
        evidence.findings += _vanished_findings(change, gone, earlier.commit, result, "dropped_test", history)
    if options.expects_same and not (proof.shows_other_behaviour or proof.commands or evidence.withheld):
        gathered.is_same = old_tests_run_the_change(change, checks, result, base, evidence)
    if options.mutants:
        evidence.mutants = try_mutants(change, checks, result, proof.tests)


def _may_lack_a_build(change: Change, options: Options, test: TestResult) -> bool:
    """Say whether a test may have skipped itself for want of a build that verify was kept from seeing."""
    if not test.file or change.touches(test.file):
        return False
    toolchains = change.checks.toolchains.for_source(test.file)
    endings = tuple(ending for toolchain in toolchains for ending in toolchain.about.compiled_from)
    return bool(options.outdated) or any(path.endswith(endings) for path in options.unlike_checkout)


def _is_all_broken(broken: BrokenChecks, gone: list[TestResult]) -> bool:
    """Whether none of the tests is known to pass on the change's code. A file that cannot load names no test."""
    failing = set(broken.tests)
    return failing.issuperset(test.name for test in gone) or not failing & {test.name for test in gone}


def _counted(result: CheckRun) -> Evidence:
    counts = result.counts
    return Evidence(
        runner=", ".join(result.runners) or None, ran=counts.ran, failed=counts.failed, skipped=counts.skipped
    )


def _compared(result: CheckRun, base: CheckRun, flaky: list[str]) -> Evidence:
    evidence = _counted(result)
    evidence.base, evidence.flaky = base.counts, flaky
    if result.runners:
        failed = [test for test in result.failed if test.name not in flaky]
        evidence.regressed = _names([test for test in failed if base.status_of(test) != "failed"])
        evidence.old_failures = _names([test for test in failed if base.status_of(test) == "failed"])
        evidence.fixed = _names([test for test in base.failed if result.status_of(test) == "passed"])
    return evidence


def _certain_findings(change: Change) -> list[Finding]:
    return _recorded([finding for finding in change.syntax.findings() if finding.undo is None])


def _recorded(found: list[syntax.Finding]) -> list[Finding]:
    return [Finding(finding.kind, shown(finding.path), finding.line, finding.message) for finding in found]


def _vanished_findings(
    change: Change, gone: list[TestResult], commit: str, result: CheckRun, kind: str, history: str
) -> list[Finding]:
    findings = []
    for test in gone[:20]:
        function = change.function_of(test, commit)
        fate = "is skipped now" if result.status_of(test) == "skipped" else "no longer runs"
        line = function.first_line if function else test.line
        findings.append(Finding(kind, shown(test.file or "."), line, f"{test.name} {history}, and {fate}."))
    return findings


def _names(tests: list[TestResult]) -> list[str]:
    return [test.name for test in tests[:MOST_NAMES]]
