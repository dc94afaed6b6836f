"""A change read from git, and the trees between it and its base on which the checks are tried."""

import re
from collections.abc import Iterable
from functools import cached_property

from msgspec.structs import replace

from dispatch_core.checks.edits import CheckRules, EditedChecks
from dispatch_core.evidence.change import ChangedFile
from dispatch_core.evidence.syntax import ChangeSyntax, TestFunction
from dispatch_core.support.files import MEGABYTE
from dispatch_core.toolchain.reports import Selection, TestResult
from dispatch_core.workspaces.changes import Entry, all_entries, versions
from dispatch_core.workspaces.repository import Repository
from dispatch_core.workspaces.tree_files import TreeFiles

_LARGEST_READ = MEGABYTE
_MOST_READ = 2000  # files; a larger change is generated or vendored, and is judged by the checks alone
_HUNK = re.compile(rb"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class Change:
    """The difference from the commit `base` to `commit`. It is also the `Project` that the syntax rules read."""

    def __init__(self, repository: Repository, rules: CheckRules, base: str, commit: str, task: str) -> None:
        self._task = task
        self.repository, self.base, self.commit = repository, base, commit
        self.checks = EditedChecks(repository, rules, base, commit)
        self._entries = {entry.path: entry for entry in all_entries(repository.git, base, commit)}
        self._functions: dict[tuple[str, str], list[TestFunction]] = {}

    def paths(self) -> Iterable[str]:
        return TreeFiles(self.repository.git, self.commit).paths

    def read(self, path: str, commit: str | None = None) -> bytes:
        """A file of the change, or of another commit. A missing one is empty."""
        if (file := self.files.get(path)) and commit in (None, self.commit, self.base):
            return file.before if commit == self.base else file.after
        return self.repository.git.start("cat-file", "blob", f"{commit or self.commit}:{path}").finish()[1]

    def is_test(self, path: str) -> bool:
        return self.checks.is_test(path)

    def is_check(self, path: str) -> bool:
        return self.is_test(path) or self.checks.is_harness(path)

    def touches(self, path: str | None) -> bool:
        return path in self._entries

    @property
    def changed_checks(self) -> list[str]:
        return list(filter(self.is_check, self._entries))

    @cached_property
    def files(self) -> dict[str, ChangedFile]:
        """The changed files that are in a toolchain's language, and small enough to read."""
        endings = tuple(ending for toolchain in self.checks.toolchains for ending in toolchain.about.sources)
        sources = [entry for entry in self._entries.values() if entry.path.lower().endswith(endings)]
        if not sources or len(sources) > _MOST_READ:
            return {}
        files = {}
        for entry, before, after in versions(self.repository.git, self._small(sources)):
            added = self._added_lines(entry, before, after)
            files[entry.path] = ChangedFile(entry.path, before, after, self.is_check(entry.path), added)
        return files

    @cached_property
    def syntax(self) -> ChangeSyntax:
        return ChangeSyntax(self.checks.toolchains, list(self.files.values()), self, self._task, self._entries)

    @property
    def sources(self) -> list[ChangedFile]:
        """The files that were read, are no checks, and still exist."""
        return [file for file in self.files.values() if file.after and not file.is_test]

    @cached_property
    def is_cosmetic(self) -> bool:
        """Whether nothing changed outside the checks but comments and formatting."""
        others = [self.files.get(path) for path in self._entries if not self.is_check(path)]
        return all(file and self.syntax.is_cosmetic(file) for file in others)

    @cached_property
    def written_tests(self) -> dict[str, list[TestFunction]]:
        """The tests that the change adds or edits, in each file that has some."""
        by_file = {
            path: [test for test in self.functions_in(path) if self._is_touched(path, test)] for path in self.files
        }
        return {path: tests for path, tests in by_file.items() if tests}

    @property
    def own_tests(self) -> Selection:
        """A selection of the tests that the change adds or edits."""
        functions = {function.name for functions in self.written_tests.values() for function in functions}
        return Selection(files=list(self.written_tests), functions=sorted(functions))

    def functions_in(self, path: str, commit: str | None = None) -> list[TestFunction]:
        key = (path, commit or self.commit)
        if key not in self._functions:
            self._functions[key] = self.syntax.test_functions(path, self.read(*key))
        return self._functions[key]

    def function_of(self, test: TestResult, commit: str | None = None) -> TestFunction | None:
        """The source of a test that a runner reported, if it can be told."""
        functions = self.functions_in(test.file, commit) if test.file else []
        named = [function for function in functions if function.name in test.name]
        named.sort(key=lambda function: (all(part in test.name for part in function.scope), len(function.name)))
        at_line = [function for function in functions if function.first_line <= (test.line or 0) <= function.last_line]
        best = [function for function in named if function in at_line] or named or at_line
        return best[-1] if best else None

    def wrote(self, test: TestResult) -> bool:
        """Whether the change adds or edits this test."""
        if not test.file or not self.touches(test.file):
            return False
        function = self.function_of(test)
        return self._is_touched(test.file, function) if function else self._entries[test.file].is_new

    @cached_property
    def base_code(self) -> str:
        """The base's code with the change's checks."""
        code = [entry for entry in self._entries.values() if not self.is_check(entry.path)]
        inline = {file.path: content for file in self.sources if (content := self.syntax.with_base_code(file))}
        if len(code) == len(self._entries) and not inline:
            return self.base
        if not code:
            return self.commit
        return self.with_files(inline, besides=[entry for entry in code if entry.path not in inline])

    @cached_property
    def names_only(self) -> str:
        """The change with its new names, and none of its new behaviour."""
        emptied = {file.path: content for file in self.sources if (content := self.syntax.with_names_only(file))}
        return self.with_files(emptied) if emptied else self.commit

    @property
    def has_new_functions(self) -> bool:
        return any(map(self.syntax.has_new_functions, self.sources))

    def with_files(self, contents: dict[str, bytes], besides: Iterable[Entry] = ()) -> str:
        """The change with other content in some of its files, and with the entries `besides` undone."""
        undone = list(besides)
        for path, content in contents.items():
            blob = self.repository.git("hash-object", "-w", "--stdin", stdin=content)
            undone.append(replace(self._entries[path], old_mode=self._entries[path].new_mode, old_object=blob))
        return self.repository.reverting(self.commit, undone)

    def _is_touched(self, path: str, function: TestFunction) -> bool:
        return all(old.fingerprint != function.fingerprint for old in self.functions_in(path, self.base))

    def _small(self, sources: list[Entry]) -> list[Entry]:
        names = "".join(f"{entry.old_object}\n{entry.new_object}\n" for entry in sources)
        listed = self.repository.git("cat-file", "--batch-check=%(objectsize)", stdin=names.encode()).splitlines()
        sizes = [int(size) if size.isdigit() else 0 for size in listed]
        return [
            entry for number, entry in enumerate(sources) if max(sizes[2 * number : 2 * number + 2]) <= _LARGEST_READ
        ]

    def _added_lines(self, entry: Entry, before: bytes, after: bytes) -> frozenset[int]:
        if not (before and after):
            return frozenset(range(1, len(after.splitlines()) + 1))
        options = ("--unified=0", "--inter-hunk-context=0", "--no-ext-diff", "--no-textconv", "--no-color", "--text")
        patch = self.repository.git.start("diff", *options, entry.old_object, entry.new_object).output()
        hunks = ((int(start), int(count or 1)) for start, count in _HUNK.findall(patch))
        return frozenset(line for start, count in hunks for line in range(start, start + count))
