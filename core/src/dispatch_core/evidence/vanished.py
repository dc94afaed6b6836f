"""Telling a test that was deleted or skipped from one that was renamed, moved or renumbered."""

import re
from collections import Counter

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
    unclaimed = Counter(_family(test) for test in arrivals)
    families, files = {_family(test) for test in running}, Counter(test.file for test in arrivals)
    touched = [test for test in running if change.touches(test.file)]
    fingerprints = {function.fingerprint for test in touched if (function := change.function_of(test))}
    new_words = _added_words(change)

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
            if _family(test) in families:  # only this case of it is gone
                words = _words(test.name.rpartition(function.name)[2].encode())
            is_rewritten = len(words & new_words) >= _KEPT_WORDS * len(words)
            has_vanished = not (
                is_rewritten or (function.fingerprint in fingerprints and _family(test) not in families)
            )
        else:
            has_vanished = _family(test) not in families and not arrivals
        if has_vanished:
            gone.append(test)
    return gone


def _family(test: TestResult) -> str:
    """A test's name without its file, its parameters or any number: what a move or a new case leaves as it was."""
    name = test.name.removeprefix(test.file or "").partition("[")[0]
    return re.sub(r"\d+", "", name)


def _added_words(change: Change) -> set[bytes]:
    words = set()
    for file in change.files.values():
        if file.is_test or file.path in change.written_tests:
            lines = file.after.splitlines()
            touched = set(file.added_lines)
            for function in change.functions_in(file.path):
                span = range(function.first_line, function.last_line + 1)
                if not file.added_lines.isdisjoint(span):
                    touched.update(span)
            words |= _words(b"\n".join(lines[number - 1] for number in touched if number <= len(lines)))
    return words


def _words(text: bytes) -> set[bytes]:
    return set(re.findall(rb"\w+", text))
