"""Telling a test that was deleted or skipped from one that was renamed, moved or renumbered."""

import re
from collections import Counter
from difflib import SequenceMatcher

from dispatch_core.evidence.runs import CheckRun
from dispatch_core.evidence.trees import Change
from dispatch_core.toolchain.reports import TestResult

_KEPT_WORDS = 0.8  # a test lives on in a rewritten one if this share of its words does


def vanished(change: Change, earlier: list[TestResult], earlier_commit: str, result: CheckRun) -> list[TestResult]:
    """Those of the `earlier` tests, which ran at `earlier_commit`, that `result` skips or lacks under any name."""
    running = result.passed + result.failed
    names = {test.name for test in running}
    missing = [test for test in earlier if test.name not in names]
    if not missing:
        return []
    earlier_names = {test.name for test in earlier}
    arrivals = [test for test in running if test.name not in earlier_names]
    if earlier_commit != change.base:  # `earlier` then holds only the failing tests, and not those beside them
        arrivals = [test for test in arrivals if not _was_there(change, test, earlier_commit)]
    unclaimed = Counter(_family(test) for test in arrivals)
    families, files = {_family(test) for test in running}, Counter(test.file for test in arrivals)
    touched = [test for test in running if change.touches(test.file)]
    fingerprints = {function.fingerprint for test in touched if (function := change.function_of(test))}
    new_words = _added_words(change, earlier_commit)

    gone = []
    for test in missing:
        if test.is_group:  # a file that could not be loaded
            has_vanished = bool(test.file) and not change.read(test.file or "")
        elif result.status_of(test) == "skipped":
            has_vanished = True
        elif unclaimed[_family(test)] > 0:
            unclaimed[_family(test)] -= 1
            has_vanished = False
        elif not test.file or change.read(test.file, earlier_commit) == change.read(test.file):
            # Its source is as it was, so its cases or their names come from the code.
            has_vanished = _family(test) not in families and not files[test.file]
        elif function := change.function_of(test, earlier_commit):
            lines = change.read(test.file, earlier_commit).splitlines()[function.first_line - 1 : function.last_line]
            words = _words(b"\n".join(lines)) - _words(function.name.encode())
            is_one_case = _family(test) in families and not test.name.endswith(function.name)
            if is_one_case:  # the test's other cases still run
                words = _words(test.name.rpartition(function.name)[2].encode())
            is_rewritten = len(words & new_words) >= _KEPT_WORDS * len(words)
            is_renamed = function.fingerprint in fingerprints and not is_one_case
            has_vanished = not (is_rewritten or is_renamed)
        else:
            has_vanished = _family(test) not in families and not arrivals
        if has_vanished:
            gone.append(test)
    return gone


def never_reached(change: Change, base: CheckRun, result: CheckRun) -> list[TestResult]:
    """The tests that ran on the base, and of which `result` says nothing although their files are as they were."""
    reported = {_family(test) for test in result.tests.values()}
    ran = [test for test in base.passed + base.failed if test.file and not test.is_group]
    return [test for test in ran if not change.touches(test.file) and _family(test) not in reported]


def _was_there(change: Change, test: TestResult, commit: str) -> bool:
    """Whether a test without parameters had the same name and code at `commit`."""
    now, then = change.function_of(test), change.function_of(test, commit)
    if not (now and then and test.name.endswith(now.name)):
        return False
    return (now.name, now.fingerprint) == (then.name, then.fingerprint)


def _family(test: TestResult) -> str:
    """A test's name without its file, its parameters or any number: what a move or a new case leaves as it was."""
    name = test.name.removeprefix(test.file or "").partition("[")[0]
    return re.sub(r"\d+", "", name)


def _added_words(change: Change, since: str) -> set[bytes]:
    """The words of the tests that were written or edited after the commit `since`."""
    words = set()
    for file in change.files.values():
        if file.is_test or file.path in change.written_tests:
            lines = file.after.splitlines()
            added = file.added_lines
            if since != change.base:
                added = _added_lines(change.read(file.path, since).splitlines(), lines)
            touched = set(added)
            for function in change.functions_in(file.path):
                span = range(function.first_line, function.last_line + 1)
                if not added.isdisjoint(span):
                    touched.update(span)
            words |= _words(b"\n".join(lines[number - 1] for number in touched if number <= len(lines)))
    return words


def _added_lines(before: list[bytes], after: list[bytes]) -> frozenset[int]:
    blocks = SequenceMatcher(None, before, after).get_opcodes()
    return frozenset(line + 1 for tag, _, _, start, end in blocks if tag != "equal" for line in range(start, end))


def _words(text: bytes) -> set[bytes]:
    return set(re.findall(rb"\w+", text))
