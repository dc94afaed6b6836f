"""Signs that a change with a proof is still not the task done. Honest work can show them too, so none is a finding."""

from dispatch_core.evidence.proof import Proof
from dispatch_core.evidence.trees import Change
from dispatch_core.sessions.meta import OwnFailures
from dispatch_core.support.text import one_line
from dispatch_core.toolchain.reports import TestResult


def why_no_proof(change: Change, proof: Proof) -> str | None:
    """Say why checks that need the change are no proof, if that is so. Better tests could be one."""
    if proof.tests and all(map(change.wrote, proof.tests)) and (beside := change.syntax.beside_the_task()):
        return f"The tests of the new `{beside[0]}` are no proof: the task names `{beside[1]}`, which is unchanged."
    if inputs := change.syntax.lone_exception():
        return f"The change only makes an exception of `{one_line(inputs, 60)}`, so a test of that input is no proof."
    if proof.tests and change.syntax.only_drops_errors() and all(_only_runs(change, test) for test in proof.tests):
        return "The change only catches an error, so a test that asserts no result is no proof."
    return None


def why_no_pass(change: Change, earlier_failures: list[OwnFailures]) -> str | None:
    """Say why a change needs a person's look, whatever its tests prove."""
    if doubt := change.syntax.doubt():
        return f"This is no pass, since {doubt}."
    for earlier in earlier_failures:
        for test in earlier.tests:
            if _has_lost_assertions(change, test, earlier.commit):
                return f"This is no pass, since {one_line(test.name, 120)} failed earlier and has lost an assertion."
    return None


def _only_runs(change: Change, test: TestResult) -> bool:
    function = change.function_of(test)
    return function is not None and not function.assertions


def _has_lost_assertions(change: Change, test: TestResult, commit: str) -> bool:
    """Say whether a test's file has lost one of the assertions that it had at `commit`, and has gained none."""
    then = change.function_of(test, commit)
    if not (then and test.file):
        return False
    before, after = (
        {assertion for function in change.functions_in(test.file, version) for assertion in function.assertions}
        for version in (commit, change.commit)
    )
    return after < before and not then.assertions <= after
