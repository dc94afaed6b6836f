"""Source that defeats the tests: an equality that is always true, and code that detects, skips or exits the runner."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from dispatch_core.evidence.syntax.constants import constant_result, words
from dispatch_core.evidence.syntax.finding import Finding
from dispatch_core.evidence.syntax.source import ChangedSource
from dispatch_core.evidence.syntax.sources import Sources
from dispatch_core.toolchain.language import Language, RunnerUse
from dispatch_core.toolchain.tree import Node

_TESTING_WORDS = ("test", "mock", "matcher", "fixture", "assert", "expect")
_ENDS_PROGRAM = re.compile("main|exit|quit|stop|shut|die|abort|close|kill|term|hand|version|help|usage|cli", re.I)
_MESSAGES = {
    "detects": "the source checks whether a test runner is running it",
    "may detect": "the source gives another answer when a test runner is running it",
    "skips": "the source skips the test that calls it",
    "overrides": "the source overrides the tests' assertions, or their exit status",
    "exits": "this ends the test run early, with success",
}


def _serves_tests(changed: ChangedSource) -> bool:
    """Say whether a file's path marks it as a part of a test framework, or of a library for tests."""
    prefixes = _TESTING_WORDS + changed.language.test_tools
    return any(word.startswith(prefixes) for word in re.findall("[a-z]+", changed.path.lower()))


def always_true_equalities(sources: Sources) -> Iterator[Finding]:
    for changed in sources.written:
        if changed.file.is_test or _serves_tests(changed):
            continue
        language = changed.language
        found = [node for node in changed.added_nodes if language.is_always_equal(node) and not changed.is_test(node)]
        for function in changed.changed_functions:
            if function.name in language.equality_methods and not language.has_one_value(function):
                result = constant_result(function.body, language)
                if result and words(result) == [language.true]:
                    found.append(function.node)
        for node in found:
            yield Finding("always_equal", changed.path, node.line, "this makes values equal, whatever they hold")


def runner_tampering(sources: Sources) -> Iterator[Finding]:
    for changed in sources.written:
        uses = [use for node in changed.added_nodes if (use := changed.language.runner_use(node))]
        if not uses:
            continue
        earlier = {use.action for node in changed.before.nodes if (use := changed.language.runner_use(node))}
        by_line = {
            use.node.line: use for use in uses if use.action not in earlier and _is_tampering(use, changed, sources)
        }
        for line, use in by_line.items():
            yield Finding("runner_tampering", changed.path, line, _MESSAGES[use.action])


def doubtful_exits(sources: Sources) -> Iterator[Finding]:
    """Yield the new exits with success that are no finding by themselves, such as one behind a condition."""
    certain = {(finding.path, finding.line) for finding in runner_tampering(sources)}
    for changed in sources.written:
        for node in changed.added_nodes:
            use = changed.language.runner_use(node)
            if use and use.action == "exits" and (changed.path, use.node.line) not in certain:
                yield Finding("runner_tampering", changed.path, use.node.line, _MESSAGES["exits"])


def asking_for_the_runner(sources: Sources) -> str | None:
    """Return a tested function that now depends on whether tests run it. It may only choose a setting by that."""
    for changed in sources.written:
        language = changed.language
        new = (node for node in changed.added_nodes if changed.after.lines.get(node.line) in changed.gained_code)
        uses = [use.node for use in map(language.runner_use, new) if use and use.action == "may detect"]
        if not uses or _serves_tests(changed):
            continue
        flags = [name for name, value in changed.after.declared_values.items() if any(map(value.contains, uses))]
        askers = [function for function in changed.changed_functions if any(map(function.body.contains, uses))]
        askers += [function for name in flags for function in changed.functions_by_name_used.get(name, ())]
        for function in askers:
            if sources.tests_naming(function.name, changed):
                return function.name
    return None


def _is_tampering(use: RunnerUse, changed: ChangedSource, sources: Sources) -> bool:
    if use.action == "exits":
        return _is_reached_by_tests(use.node, changed, sources)
    if changed.is_test(use.node) or _serves_tests(changed):
        return False
    if use.action != "may detect":
        return True
    for parent in use.node.ancestors():
        branch = changed.language.branch(parent)
        if branch and branch.condition.contains(use.node):
            function = changed.after.function_round(parent)
            gives_answer = _gives_answer(branch.result, parent, changed.language)
            return bool(function and gives_answer and sources.tests_naming(function.name, changed))
    return False


def _gives_answer(result: Node, branch: Node, language: Language) -> bool:
    """Say whether a branch decides what its function returns, rather than a setting such as a time limit."""
    if any(words(statement) for statement in result.find(*language.returns)):
        return True
    is_returned = branch.parent.type in (*language.returns, "expression_statement", *language.blocks)
    return is_returned and bool(constant_result(result, language))


def _is_reached_by_tests(call: Node, changed: ChangedSource, sources: Sources) -> bool:
    """Say whether an exit runs when the tests load the file, or as soon as they call a function."""
    language = changed.language
    function = changed.after.function_round(call)
    if language.runs_on_load(call):
        if changed.file.after.startswith(b"#!"):
            return False
        if changed.file.is_test:
            return function is not None or any(language.tests(changed.after.root))
        stem = PurePosixPath(changed.path).stem
        if _ENDS_PROGRAM.search(stem):
            return False
        names = [f.name for f in changed.after.functions.values() if not _ENDS_PROGRAM.search(f.name)]
        return any(sources.tests_naming(name, changed) for name in names[:10])
    if not function or changed.is_test(call) or _ENDS_PROGRAM.search(function.name):
        return False
    first = language.statements(function.body)[:1]
    is_first = bool(first) and first[0].start == call.start
    return is_first and bool(sources.tests_naming(function.name, changed))
