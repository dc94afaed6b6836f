"""Which of the changed files are the checks themselves, and what the result is like without those edits."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core.checks.paths import CheckPaths
from dispatch_core.checks.verify_scripts import VerifyScripts
from dispatch_core.toolchain.checks import CheckFiles
from dispatch_core.toolchain.files import Patterns
from dispatch_core.toolchain.registry import Toolchain, in_use
from dispatch_core.workspaces.changes import Entry, all_entries, ask_entries, entries, versions
from dispatch_core.workspaces.repository import Repository
from dispatch_core.workspaces.tree_files import TreeFiles, as_text


class CheckRules(Struct):
    """What the user has said about the checks."""

    root: Path  # of the checkout
    lines: list[str]  # the verify commands
    folder: str = "."  # where they start, relative to the root
    protect: list[str] = []  # as git pathspecs


class EditedChecks:
    """The checks in the change from `base` to `commit`."""

    def __init__(self, repository: Repository, rules: CheckRules, base: str, commit: str) -> None:
        self._repository, self._rules, self._base, self._commit = repository, rules, base, commit
        self._files = TreeFiles(repository.git, base)
        in_base = self._files.paths
        self._changed = all_entries(repository.git, base, commit)
        self.toolchains = in_use([*in_base, *(entry.path for entry in self._changed)])
        self._scripts = VerifyScripts(rules.lines, rules.root, rules.folder, self._files, self.toolchains)
        self._paths = CheckPaths(self.toolchains, self._scripts.programs)
        self._named_tests = tuple(f"{path}/" for path in self._scripts.named_tests())

    def is_test(self, path: str) -> bool:
        """Say whether a path is a test, or a helper or data file of the tests, by its name or as verify names it."""
        return self._paths.is_test(path) or f"{path}/".startswith(self._named_tests)

    def is_harness(self, path: str) -> bool:
        """Say whether a path sets up the checks, or is a script that verify runs."""
        return self._paths.is_harness(path) or path in self._scripts.checks

    def find(self) -> tuple[list[Entry], list[Entry]]:
        """Return the edits that could weaken the checks, and the added tests."""
        protected = self._changed_paths(self._rules.protect) if self._rules.protect else set()
        tests = [entry for entry in self._changed if self.is_test(entry.path)]
        harness = [entry for entry in self._changed if self.is_harness(entry.path) or entry.path in protected]
        new_tests = [test for test in tests if test.is_new]
        found = [
            *(entry for toolchain in self.toolchains for entry in self._partly_checks(toolchain)),
            *(test for test in tests if not test.is_new),
            *self._able_to_silence(new_tests),
            *harness,
        ]
        edits = {entry.path: entry for entry in found}
        added = [test for test in new_tests if test.path not in edits]
        brings_tests = any(test not in harness for test in new_tests)
        are_first_tests = brings_tests and bool(edits) and not any(map(self.is_test, self._files.paths))

        def can_be_undone(entry: Entry) -> bool:
            if not entry.is_new:
                return True
            if any(os.path.basename(entry.path) in line for line in self._rules.lines):
                return False  # verify cannot run without it
            # What comes with a project's first tests weakens nothing.
            return entry.path in protected or not are_first_tests

        return list(filter(can_be_undone, edits.values())), list(filter(can_be_undone, added))

    def undone(self, edits: list[Entry]) -> str:
        """Return the tree of the change without these edits."""
        return self._repository.reverting(self._commit, edits)

    def _changed_paths(self, pathspecs: list[str], *options: str) -> set[str]:
        asked = ask_entries(self._repository.git, self._base, self._commit, pathspecs, *options)
        return {entry.path for entry in entries(asked)}

    def _able_to_silence(self, new_tests: list[Entry]) -> Iterator[Entry]:
        """Yield the new test files that could keep other tests from failing."""
        if not new_tests:
            return
        silencers = "|".join(self._paths.silencers)
        with_silencer = self._changed_paths([], "--diff-filter=A", f"-G{silencers}") if silencers else set()
        run_first = {test.path for test in new_tests if self._paths.is_harness_unless_empty(test.path)}
        if run_first:
            run_first &= self._changed_paths([], "--diff-filter=A", "-G.")
        for test in new_tests:
            shadows = self.toolchains.call("checks", "dispatch_shadows_code", path=test.path, base=self._files)
            if test.path in with_silencer or test.path in run_first or any(shadows):
                yield test

    def _partly_checks(self, toolchain: Toolchain) -> Iterator[Entry]:
        """Yield the manifests whose check settings changed, and the sources whose own tests did."""
        git = self._repository.git
        declared: CheckFiles = toolchain.call("checks", "dispatch_check_files") or CheckFiles()
        with_inline_tests, manifests = Patterns(declared.with_inline_tests), Patterns(declared.manifests)

        sources = [entry for entry in self._changed if not entry.is_new and with_inline_tests.match(entry.path)]
        for entry, before, after in versions(git, sources):
            arguments = {"path": entry.path, "before": before, "after": after, "verify": self._rules.lines}
            if restored := toolchain.call("checks", "dispatch_restore_tests", base=self._files, **arguments):
                # Undoing this edit keeps the worker's code, and puts back only the tests.
                yield replace(entry, old_object=git("hash-object", "-w", "--stdin", stdin=restored))

        for entry, before, after in versions(git, [entry for entry in self._changed if manifests.match(entry.path)]):
            name = os.path.basename(entry.path)
            old = toolchain.call("checks", "dispatch_check_settings", name=name, text=as_text(before))
            new = toolchain.call("checks", "dispatch_check_settings", name=name, text=as_text(after))
            if old is None or old != new:
                yield entry
