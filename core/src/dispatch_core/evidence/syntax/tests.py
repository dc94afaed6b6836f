"""The tests in a file, and whether each could show that a change works."""

from functools import cached_property
from hashlib import sha256
from itertools import pairwise
from pathlib import PurePosixPath

from msgspec import Struct

from dispatch_core.evidence.syntax.constants import is_constant, values
from dispatch_core.evidence.syntax.source import Source
from dispatch_core.evidence.syntax.sources import Sources
from dispatch_core.toolchain.language import Assertion, Test, string_value
from dispatch_core.toolchain.tree import Node


class TestFunction(Struct, kw_only=True):
    name: str
    scope: tuple[str, ...]  # the classes, suites or modules round it, outermost first
    first_line: int
    last_line: int
    fingerprint: str  # the same after it is renamed, moved, reformatted or commented
    assertions: frozenset[str]  # a fingerprint of each one that examines a result
    is_vacuous: bool  # it asserts only constants, or that something exists, or what the source's text is
    replaces_change: bool  # it replaces a function that the change touched
    asserts_new_constant: bool  # it examines the value of a constant that the change adds
    patches_change: bool  # it replaces a function that the change touched, and then calls the replacement


class TestReader:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    @cached_property
    def _touched(self) -> dict[str, bool]:
        """The name of each function that the change touched, and whether it is new."""
        changed = (source.changed_functions for source in self._sources.written)
        return {function.name: old is None for functions in changed for function, old in functions.items()}

    @cached_property
    def _source_names(self) -> set[str]:
        return {PurePosixPath(source.path).name for source in self._sources.written if not source.file.is_test}

    @cached_property
    def _new_constants(self) -> set[str]:
        """The new names that the source gives a value outside any function."""
        names = set()
        for changed in self._sources.written:
            for name, value in changed.after.declared_values.items():
                if not changed.is_test(value) and name not in changed.before.names and changed.is_touched(value.parent):
                    names.add(name)
        return names

    def read(self, source: Source) -> list[TestFunction]:
        tests = list(source.language.tests(source.root))
        if not tests:
            return []
        in_tests = {node for test in tests for node in test.node.walk()}
        # Outside the tests, only what runs when the file is loaded is sure to affect them all.
        shared = [node for node in source.nodes if node not in in_tests and not source.function_round(node)]
        shared = [node for node in shared if not source.inline_tests or node in source.inline_tests]
        replaced_for_all = self._replaced(shared, source)
        described = []
        for test in tests:
            assertions = [each for each in _assertions(test, source) if not (each.is_shallow or each.only_runs)]
            called = _called(test.body, source)
            replaced = replaced_for_all | self._replaced(list(test.node.walk()), source)
            is_text = test.name.type in source.language.strings
            described.append(
                TestFunction(
                    name=string_value(test.name) if is_text else test.name.text,
                    scope=test.scope,
                    first_line=test.node.line,
                    last_line=test.node.last_line,
                    fingerprint=_fingerprint(source.shape(test.node, without=test.name)),
                    assertions=frozenset(_fingerprint(source.shape(each.node)) for each in assertions),
                    is_vacuous=self._is_vacuous(test, called, source),
                    replaces_change=bool(replaced),
                    asserts_new_constant=self._asserts_new_constant(test, source),
                    patches_change=bool(called & replaced)
                    and not any(name in self._touched for name in called - replaced),
                )
            )
        return described

    def _replaced(self, nodes: list[Node], source: Source) -> set[str]:
        """Return the touched functions that these nodes patch, or define anew."""
        if not self._touched:
            return set()
        names = {source.language.patched(node) for node in nodes if node.is_named}
        for node in nodes:
            function = source.functions.get(node)
            # A helper that passes its arguments on to its namesake replaces nothing.
            if function and not function.owner and function.name not in _called(function.body, source):
                names.add(function.name)
        return {name for name in names if name and name in self._touched}

    def _asserts_new_constant(self, test: Test, source: Source) -> bool:
        if not self._new_constants:
            return False
        assertions = _assertions(test, source)
        subjects = (subject for assertion in assertions if not assertion.is_shallow for subject in assertion.subjects)
        return any(token.text in self._new_constants for subject in subjects for token in subject.tokens())

    def _is_vacuous(self, test: Test, called: set[str], source: Source) -> bool:
        language = source.language
        if not any(name in self._touched for name in called) and self._reads_source(test, called, source):
            return True
        has_assertions = False
        for assertion in _assertions(test, source):
            has_assertions = True
            if not assertion.is_shallow and not all(_is_fixed(part, source) for part in assertion.subjects):
                return False
            called = called - (_called(assertion.node, source) - _called_in_all(assertion.subjects, source))
        exercised = called - set(language.introspection)
        if not exercised:
            # Without an assertion, a test still shows that reading an attribute or setting up a fixture raises nothing.
            return has_assertions or not any(token.type == "." for token in test.body.tokens())
        # That an old function returns at all, or returns something, may be just what a fix is about.
        return has_assertions and all(self._touched.get(name) for name in exercised)

    def _reads_source(self, test: Test, called: set[str], source: Source) -> bool:
        if not called.isdisjoint(source.language.source_readers):
            return any(token.text in self._touched for token in test.body.tokens()) or self._names_module(test)
        if called.isdisjoint(source.language.file_readers):
            return False
        named = {PurePosixPath(value).name for value in values(test.body, source.language) if isinstance(value, str)}
        return not named.isdisjoint(self._source_names)

    def _names_module(self, test: Test) -> bool:
        modules = {name.partition(".")[0] for name in self._source_names}
        return any(token.text in modules for token in test.body.tokens())


def _assertions(test: Test, source: Source) -> list[Assertion]:
    return [found for node in test.body.walk() if node.is_named and (found := source.language.assertion(node))]


def _fingerprint(shape: list[str]) -> str:
    return sha256("\0".join(shape).encode()).hexdigest()[:16]


def _is_fixed(subject: Node, source: Source) -> bool:
    return is_constant(subject, source.language) and not _called(subject, source)


def _called(node: Node, source: Source) -> set[str]:
    """Return the names that code calls. Within a macro, that is any name before a bracket."""
    language = source.language
    names = {language.callee(call) for call in node.find(*language.calls)}
    for tokens in node.find(*language.macro_arguments):
        pairs = pairwise(tokens.children)
        names |= {name.text for name, after in pairs if name.type in language.names and after.source.startswith(b"(")}
    return names


def _called_in_all(nodes: list[Node], source: Source) -> set[str]:
    return {name for node in nodes for name in _called(node, source)}
