"""Whether a suppression or a swallowed error is what made a check pass."""

from dispatch_core.evidence.proof import Proof, ProofSearch, fails_as_a_whole
from dispatch_core.evidence.runs import CheckRun, Checks
from dispatch_core.evidence.syntax import Finding
from dispatch_core.evidence.trees import Change


def hiding_a_failure(
    change: Change, checks: Checks, search: ProofSearch, proof: Proof, result: CheckRun, base: CheckRun
) -> list[Finding]:
    """Return the findings without which a check that failed on the base fails again.

    A swallowed error also stands if the whole proof rests on it, as the worker's own test may merely hide behind it.
    """
    mended_tests = [test for test in result.passed if search.failure(test, base)]
    green = {command.command for command in result.commands if command.status == "passed"}
    mended_commands = [each.command for each in base.red_commands if each.command in green and fails_as_a_whole(each)]
    doubtful = [finding for finding in change.syntax.findings() if finding.undo is not None]

    standing = []
    for kind in dict.fromkeys(finding.kind for finding in doubtful):
        findings = [finding for finding in doubtful if finding.kind == kind]
        is_often_asked_for = all(finding.is_often_asked_for for finding in findings)
        may_carry_proof = kind == "swallowed_error" and bool(proof.names) and not is_often_asked_for
        if not (mended_tests or mended_commands or may_carry_proof):
            continue
        tree = change.with_files({finding.path: finding.undo for finding in findings if finding.undo is not None})
        commands = mended_commands or (proof.commands if may_carry_proof else [])
        hides = bool(commands) and not checks.on(tree, "unsuppressed", commands=commands).is_green
        own_tests = proof.tests if may_carry_proof else []
        if not hides and (mended_tests or own_tests):
            run = search.run(tree, "unsuppressed", mended_tests + own_tests)
            is_whole_proof = bool(own_tests) and all(run.status_of(test) != "passed" for test in own_tests)
            hides = is_whole_proof or any(run.status_of(test) != "passed" for test in mended_tests)
        if hides:
            standing += findings
    return standing
