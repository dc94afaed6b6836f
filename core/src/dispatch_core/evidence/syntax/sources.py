"""Reading the change's files, and the project's other files, each at most once."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice

from dispatch_core.evidence.change import ChangedFile
from dispatch_core.evidence.syntax.parsing import is_generated, parse
from dispatch_core.evidence.syntax.source import ChangedSource, Source
from dispatch_core.toolchain.language import Function, Language, Project
from dispatch_core.toolchain.registry import Toolchains

# A search of a large project reads only the files nearest to the changed one.
MAX_SEARCHED = 1000
MAX_PARSED = 20
_FOREIGN_FOLDERS = {"vendor", "_vendor", "vendored", "third_party", "generated", "testdata", "fixtures", "__fixtures__"}
_BUNDLES = r"(^|/)(dist|build)/|[.-](min|bundle)\.\w+$"


class Sources:
    def __init__(
        self,
        toolchains: Toolchains,
        files: list[ChangedFile],
        project: Project,
        task: str,
        changed_paths: Iterable[str],
    ) -> None:
        self.changed_paths = list(changed_paths)
        self.task = task
        self.files = files
        self.project = project
        self._toolchains = toolchains
        self._parsed: dict[tuple[Language, bytes], Source | None] = {}
        self._changed: dict[str, ChangedSource] = {}
        self._nearest: dict[tuple[str, bool], list[str]] = {}
        self._contents: dict[str, bytes] = {}

    def parse(self, path: str, content: bytes) -> Source | None:
        """Parse a file, if its language is known and it was written by hand."""
        if not (language := self._language(path)):
            return None
        if (language, content) not in self._parsed:
            tree = parse(content, language)
            self._parsed[language, content] = Source(tree, language) if tree else None
        return self._parsed[language, content]

    def changed(self, file: ChangedFile) -> ChangedSource | None:
        known = self._changed.get(file.path)
        if known and known.file == file:
            return known
        after = self.parse(file.path, file.after)
        before = after and self.parse(file.path, file.before)
        if not (after and before):
            return None
        self._changed[file.path] = ChangedSource(file, after, before)
        return self._changed[file.path]

    @cached_property
    def written(self) -> list[ChangedSource]:
        """The readable files to which the change adds, other than samples and copies of other projects."""
        own = (file for file in self.files if _is_own(file.path))
        return [source for file in own if file.added_lines and (source := self.changed(file))]

    def only_edits(self) -> list[tuple[ChangedSource, Function, Function]]:
        """Return each changed function with its old version, if all the change's new code is in those or in imports."""
        found = []
        for changed in self.written:
            if changed.file.is_test:
                continue
            places = changed.after.of(changed.language.import_statements)
            for function, old in changed.changed_functions.items():
                if not old:
                    return []
                found.append((changed, function, old))
                places.append(function.node)
            if changed.code_lines - {line for node in places for line in range(node.line, node.last_line + 1)}:
                return []
        return found

    def first_unread(self) -> str | None:
        """Return a file that the rules should have read and could not, as it or the change is too large."""
        loaded = {file.path: file for file in self.files}
        for path in self.changed_paths:
            file = loaded.get(path)
            if (file and (not file.added_lines or self.changed(file))) or not _is_own(path):
                continue
            if re.search(_BUNDLES, path) or not self._language(path):
                continue
            # A header that the change itself puts on old code does not make that generated.
            versions = [file.before, file.after] if file else [self.project.read(path)]
            if not all(is_generated(content) for content in versions if content):
                return path
        return None

    def _language(self, path: str) -> Language | None:
        languages = self._toolchains.for_source(path).call("syntax", "dispatch_language", path=path)
        return languages[0] if languages else None

    @cached_property
    def _paths(self) -> list[str]:
        return list(self.project.paths())

    def _paths_near(self, near: str, only_tests: bool) -> list[str]:
        endings = tuple(ending for toolchain in self._toolchains.for_source(near) for ending in toolchain.about.sources)
        paths = [path for path in self._paths if path.lower().endswith(endings)]
        if only_tests:
            paths = [path for path in paths if self.project.is_test(path)]
        changed = {file.path for file in self.files}
        near_words = _words(near)
        paths.sort(key=lambda path: (path not in changed, -len(near_words & _words(path))))
        return paths[:MAX_SEARCHED]

    def containing(self, word: str, near: str, *, only_tests: bool = False) -> Iterator[tuple[str, bytes]]:
        """Yield the path and content of each file that holds a word, and is in the same language as `near`."""
        if (near, only_tests) not in self._nearest:
            self._nearest[near, only_tests] = self._paths_near(near, only_tests)
        for path in self._nearest[near, only_tests]:
            if path not in self._contents:
                self._contents[path] = self.project.read(path)
            if word.encode() in self._contents[path]:
                yield path, self._contents[path]

    def tests_naming(self, name: str, near: ChangedSource) -> list[Source]:
        """Return the files whose tests may use a name. `near` is among them if it holds tests that do."""
        found = islice(self.containing(name, near.path, only_tests=True), MAX_PARSED)
        parsed = (self.parse(path, content) for path, content in found)
        tests = [source for source in parsed if source and name in source.names]
        if name in near.after.names_in_inline_tests:
            tests.append(near.after)
        return tests


def _is_own(path: str) -> bool:
    return _FOREIGN_FOLDERS.isdisjoint(path.lower().split("/"))


def _words(path: str) -> set[str]:
    return set(re.split(r"[/._-]", path))
