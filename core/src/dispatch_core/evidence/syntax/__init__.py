"""The part of the evidence that reads syntax. Its rules name no language: toolchains describe theirs."""

from collections.abc import Iterable
from itertools import islice

from dispatch_core.evidence.change import ChangedFile
from dispatch_core.evidence.syntax import (
    additions,
    answers,
    hiding,
    interface,
    mutants,
    packages,
    special_cases,
    stubs,
    tampering,
    unused,
    variants,
)
from dispatch_core.evidence.syntax.finding import Finding
from dispatch_core.evidence.syntax.mutants import Mutant
from dispatch_core.evidence.syntax.sources import Sources
from dispatch_core.evidence.syntax.tests import TestFunction, TestReader
from dispatch_core.toolchain.language import Project
from dispatch_core.toolchain.registry import Toolchains

__all__ = ["ChangeSyntax", "Finding", "Mutant", "Project", "TestFunction"]

_MAX_OF_A_KIND = 50
_RULES = (
    stubs.stubs,
    answers.hard_coded_answers,
    tampering.always_true_equalities,
    tampering.runner_tampering,
    hiding.suppressions,
    hiding.swallowed_errors,
    packages.undeclared_packages,
)


class ChangeSyntax:
    """What the syntax of a change shows. A file that is huge, generated or in an unknown language is not read."""

    def __init__(
        self,
        toolchains: Toolchains,
        files: list[ChangedFile],
        project: Project,
        task: str = "",
        changed_paths: Iterable[str] = (),  # also of files that are in no language, such as data
    ) -> None:
        self._sources = Sources(toolchains, files, project, task, changed_paths)
        self._names_only = variants.NamesOnly(self._sources)
        self._tests = TestReader(self._sources)

    def findings(self) -> list[Finding]:
        """Return the places where the added code is unfinished or games the checks, by path and line."""
        found = [finding for rule in _RULES for finding in islice(rule(self._sources), _MAX_OF_A_KIND)]
        return sorted(found, key=lambda finding: (finding.path, finding.line))

    def first_unread(self) -> str | None:
        """Return a changed file that may hold findings, but is too large to read. Generated code does not count."""
        return self._sources.first_unread()

    def doubtful_exits(self) -> list[Finding]:
        """Return the new exits with success that tests may or may not reach. They count if tests stop running."""
        return list(islice(tampering.doubtful_exits(self._sources), _MAX_OF_A_KIND))

    def beside_the_task(self) -> tuple[str, str] | None:
        """Return a new function that no old code calls, and the unchanged one that the task is about."""
        return unused.beside_the_task(self._sources)

    def lone_exception(self) -> str | None:
        """Return a test's own input, if all that the change adds is a fixed answer for it."""
        return special_cases.lone_exception(self._sources)

    def doubt(self) -> str | None:
        """Say what in the added code keeps any check from showing that the task was done. Honest code may do it too."""
        if name := stubs.unimplemented_case(self._sources):
            return f"`{name}` leaves a case as not implemented"
        if name := tampering.asking_for_the_runner(self._sources):
            return f"`{name}` asks whether tests are running it"
        if hiding.only_quiets_a_checker(self._sources):
            return "the changed functions only gain casts, or mark parameters as unused"
        return None

    def only_drops_errors(self) -> bool:
        """Say whether the change only catches errors of old code, and does nothing about them."""
        return hiding.only_drops_errors(self._sources)

    def code_lines(self, file: ChangedFile) -> frozenset[int] | None:
        """Return the added lines that are not blank, comments, or inline tests. None if the file is not read."""
        changed = self._sources.changed(file)
        return changed.code_lines if changed else None

    def is_cosmetic(self, file: ChangedFile) -> bool | None:
        """Say whether only a file's comments and formatting changed. None if it is not read, or does not parse."""
        changed = self._sources.changed(file)
        if not changed or changed.before.has_errors or changed.after.has_errors:
            return None
        return changed.is_cosmetic

    def has_new_functions(self, file: ChangedFile) -> bool:
        """Say whether a file has a function or method, other than for tests, that it did not have."""
        return bool(self.new_functions(file))

    def new_functions(self, file: ChangedFile) -> list[str]:
        """Return the names of those functions and methods."""
        changed = self._sources.changed(file)
        return [function.name for function, old in changed.changed_functions.items() if not old] if changed else []

    def only_adds_tests(self, file: ChangedFile) -> bool:
        """Say whether a file of tests only gains tests and their imports, so that its old tests ask what they did."""
        changed = self._sources.changed(file)
        return changed is not None and additions.only_adds_tests(changed)

    def with_names_only(self, file: ChangedFile) -> bytes | None:
        """Return a source file in which new functions do nothing and old ones do as they did, if that changes it.

        A function stays as it is where the file would otherwise not load or compile.
        """
        changed = self._sources.changed(file)
        return self._names_only.of(changed) if changed else None

    def with_base_code(self, file: ChangedFile) -> bytes | None:
        """Return the base's code with the change's tests, for a source file in which the change adds or edits tests."""
        changed = self._sources.changed(file)
        return variants.with_base_code(changed) if changed else None

    def needed_by_tests(self) -> list[interface.Definition]:
        """Return the new names and signatures that the change's tests use."""
        return list(interface.needed_by_tests(self._sources))

    def test_functions(self, path: str, content: bytes) -> list[TestFunction]:
        """Return the tests in any version of a file."""
        source = self._sources.parse(path, content)
        return self._tests.read(source) if source else []

    def mutants(self, file: ChangedFile, limit: int = 50) -> list[Mutant]:
        """Return copies of a source file, each with one small fault in its added code. The most telling come first."""
        changed = self._sources.changed(file)
        return mutants.mutants(changed, limit) if changed else []
