"""How tight the tests are: whether they notice small faults in the changed lines."""

import time
from itertools import chain, zip_longest

from dispatch_core.evidence.runs import CheckRun, Checks
from dispatch_core.evidence.trees import Change
from dispatch_core.sessions.evidence import Mutants, Survivor
from dispatch_core.toolchain.reports import Selection, TestResult
from dispatch_core.workspaces.changes import shown

_MOST_MUTANTS = 12
_SECONDS = 120  # no mutant starts after this


def try_mutants(change: Change, checks: Checks, result: CheckRun, proof: list[TestResult]) -> Mutants:
    """Try each with the proving tests, which is quick, and with all tests if it survives those."""
    by_file = [[(file.path, each) for each in change.syntax.mutants(file, _MOST_MUTANTS)] for file in change.sources]
    in_turn = [mutant for mutant in chain.from_iterable(zip_longest(*by_file)) if mutant]
    commands = result.test_commands
    deadline = time.monotonic() + _SECONDS
    found = Mutants(tried=0, caught=0, survived=[])
    for path, mutant in in_turn[:_MOST_MUTANTS]:
        if time.monotonic() > deadline:
            break
        tree = change.with_files({path: mutant.content})
        is_caught = bool(proof and checks.on(tree, "mutant", only=Selection(tests=proof), commands=commands).failed)
        found.tried += 1
        if is_caught or _has_new_failure(checks.on(tree, "mutant", commands=commands), result):
            found.caught += 1
        else:
            found.survived.append(Survivor(shown(path), mutant.line, mutant.description))
    return found


def _has_new_failure(run: CheckRun, result: CheckRun) -> bool:
    if result.is_green:
        return not run.is_green
    return any(result.status_of(test) != "failed" for test in run.failed)
