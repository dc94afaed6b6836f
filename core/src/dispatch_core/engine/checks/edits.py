"""Which of the changed files are the checks themselves, and what the result is like without those edits."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from dispatch_core.engine.checks import inline, manifests, verify_lines
from dispatch_core.engine.checks.patterns import HARNESS, RUN_BEFORE_TESTS, RUNNER_FILES, SILENCERS, TESTS
from dispatch_core.sessions.meta import Spec
from dispatch_core.workspaces.changes import Entry, ask_entries, entries, pathspecs, versions
from dispatch_core.workspaces.repository import Repository

_MANIFEST_SPECS = [f":(glob)**/{name}" for name in manifests.MANIFESTS]
_INLINE_SPECS = [f":(glob)**/*.{kind}" for kind in ("rs", "py", "md", "rst")]


class EditedChecks:
    """Asks git at once, so that it can work until `find`."""

    def __init__(self, repository: Repository, spec: Spec, task: str, base: str, commit: str) -> None:
        self._repository, self._spec, self._base, self._commit = repository, spec, base, commit
        words = re.findall(r"\w+", " ".join(spec.verify.lines))
        runners = [pattern for word in words for pattern in RUNNER_FILES.get(word, ())]
        scripts = verify_lines.scripts(spec, task, self._text_in_base)
        self._harness_specs = pathspecs([*HARNESS, *runners]) + spec.protect + _literal(scripts)
        self._test_specs = pathspecs(TESTS) + _literal(verify_lines.named_tests(spec))
        specs = self._harness_specs + self._test_specs + _MANIFEST_SPECS
        self._touched = ask_entries(repository.git, base, commit, specs)
        self._sources = ask_entries(repository.git, base, commit, _INLINE_SPECS, "--diff-filter=MD")

    def find(self) -> tuple[list[Entry], list[Entry]]:
        """The edits that could weaken the checks, and the added tests."""
        inline_tests = self._edited_inline_tests()
        if not entries(self._touched):
            return inline_tests, []
        tests, harness = self._changed(self._test_specs), self._changed(self._harness_specs)
        edits = [
            *inline_tests,
            *self._edited_manifests(),
            *(test for test in tests if not test.is_new or self._stands_in_for_code(test)),
            *self._changed(pathspecs(RUN_BEFORE_TESTS), "-G."),
            *self._changed(self._test_specs, f"-G{SILENCERS}"),
            *harness,
        ]
        suspects = {entry.path: entry for entry in edits}
        added = [test for test in tests if test.path not in suspects]
        # A file that verify names must stay, and what comes with a project's first tests weakens nothing.
        brings_tests = bool({test.path for test in tests if test.is_new} - {entry.path for entry in harness})
        are_first_tests = brings_tests and bool(suspects) and not self._in_base(self._test_specs)
        protected = {entry.path for entry in self._changed(self._spec.protect)} if self._spec.protect else set()

        def can_go(entry: Entry) -> bool:
            named = any(os.path.basename(entry.path) in line for line in self._spec.verify.lines)
            return not (entry.is_new and (named or (are_first_tests and entry.path not in protected)))

        return list(filter(can_go, suspects.values())), list(filter(can_go, added))

    def undone(self, edits: list[Entry]) -> str:
        return self._repository.reverting(self._commit, edits)

    def _changed(self, specs: list[str], *options: str) -> list[Entry]:
        return entries(ask_entries(self._repository.git, self._base, self._commit, specs, *options))

    def _in_base(self, specs: list[str]) -> list[Entry]:
        git = self._repository.git
        return entries(ask_entries(git, git("mktree"), self._base, specs))

    @cached_property
    def _module_names(self) -> set[str]:
        return {name for entry in self._in_base([":(glob)**/*.py"]) for name in entry.path[:-3].split("/")}

    def _text_in_base(self, folder: str, name: str) -> str:
        asked = self._repository.git.start("cat-file", "blob", f"{self._base}:./{folder}/{name}")
        return asked.finish()[1].decode("utf-8-sig", errors="replace")

    def _stands_in_for_code(self, test: Entry) -> bool:
        """Python finds a module beside the tests before the project's own of that name."""
        module, extension = os.path.splitext(os.path.basename(test.path))
        is_helper = extension == ".py" and module.isidentifier() and not module.startswith(("test", "_"))
        return is_helper and module in self._module_names

    def _edited_manifests(self) -> Iterator[Entry]:
        for entry, before, after in versions(self._repository.git, self._changed(_MANIFEST_SPECS)):
            if manifests.settings_differ(os.path.basename(entry.path), before, after):
                yield entry

    def _edited_inline_tests(self) -> list[Entry]:
        git, edits = self._repository.git, []
        for entry, before, after in versions(git, entries(self._sources)):
            if entry.path.endswith(".rs"):
                mixed = inline.with_earlier_rust_tests(before, after)
            elif (mixed := inline.with_earlier_doctests(entry.path, before, after)) and not self._may_run_doctests:
                continue
            if mixed:
                edits.append(replace(entry, old_object=git("hash-object", "-w", "--stdin", stdin=mixed)))
        return edits

    @cached_property
    def _may_run_doctests(self) -> bool:
        is_named = "doctest" in " ".join(self._spec.verify.lines)
        return is_named or self._repository.git.start("grep", "-qIi", "doctest", self._base).finish()[0] == 0


def _literal(paths: Iterable[str]) -> list[str]:
    return [f":(literal){path}" for path in paths]
