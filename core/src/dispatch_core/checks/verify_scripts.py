"""Following the verify commands to the scripts and recipes that they run."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from dispatch_core.checks import shell
from dispatch_core.support.files import MEGABYTE
from dispatch_core.toolchain.files import Files
from dispatch_core.toolchain.registry import Toolchains
from dispatch_core.workspaces.tree_files import as_text

_SOUNDS_LIKE_A_CHECK = r"(?i)test|check|verif|valid|lint|grade|spec|smoke|gate|\bci\b"
_TEST_WORDS = {"test", "tests", "check", "checks", "spec", "specs"}
_MOST_STEPS = 2000  # a recipe can call itself in ever deeper folders


class _Step(Struct, frozen=True):
    """Shell text that verify runs."""

    text: str
    folder: str  # where it starts, relative to the root
    is_in_script: bool = False


class VerifyScripts:
    """What the verify commands reach in the base. They start in `folder`, which is relative to the checkout `root`."""

    def __init__(self, lines: list[str], root: Path, folder: str, base: Files, toolchains: Toolchains) -> None:
        self._lines, self._root, self._folder = lines, root, folder
        self._base, self._toolchains = base, toolchains
        self.checks: set[str] = set()  # the paths of the scripts that count as checks
        self.programs = set(re.findall(r"\w+", " ".join(lines)))
        self.texts: dict[str, str] = {}  # of every script and recipe that was reached, by its path or its command
        steps = [_Step(line, folder) for line in lines]
        for step in steps:  # which grows
            if len(steps) < _MOST_STEPS:
                steps += [found for found in self._follow(step) if found not in steps]

    def named_tests(self) -> list[str]:
        """Return the paths that verify is given and that are named like tests, such as `checks/`."""
        paths = (self._path(self._folder, word) for word in re.findall(r"[\w./-]+", " ".join(self._lines)))
        return [path for path in paths if _TEST_WORDS.intersection(re.split("[^a-z]", path))]

    def _follow(self, step: _Step) -> Iterator[_Step]:
        folder = step.folder
        for words in shell.simple_commands(step.text):
            if not (argv := shell.without_wrappers(words)):
                continue
            if argv[0] in ("cd", "pushd"):
                # A computed folder is most often the project's root, as in `cd "$(dirname "$0")/.."`.
                folder = "." if "$" in "".join(argv[1:2]) else self._path(folder, *argv[1:2])
            else:
                yield from self._follow_command(words, argv, folder, step.is_in_script)

    def _follow_command(self, words: list[str], argv: list[str], folder: str, is_in_script: bool) -> Iterator[_Step]:
        def read(name: str) -> str:
            return self._read(self._path(folder, name))

        self.programs.add(os.path.basename(argv[0]))
        if inline := shell.inline_script(argv):
            yield _Step(inline, folder, is_in_script)
            return
        if behind := self._toolchains.gather("checks", "dispatch_commands_behind", words=words, read=read):
            self.texts[" ".join(argv)] = "\n".join(behind)
            yield from (_Step(line, folder, is_in_script) for line in behind)
        script = shell.script_file(argv, lambda name: bool(read(name)))
        for name in filter(None, (argv[0], script)):
            path = self._path(folder, name)
            # What a script runs may be the very program under test, so there only the name can tell.
            if not is_in_script or re.search(_SOUNDS_LIKE_A_CHECK, path):
                self.checks.add(path)
            if text := self._read(path):
                self.texts[path] = text
                if _is_shell(text, is_given_to=argv[0] if name == script else None):
                    yield _Step(text, folder, is_in_script=True)

    def _path(self, folder: str, name: str = ".") -> str:
        """Return a path relative to the root, or an absolute one if it lies outside."""
        path = Path(os.path.normpath(self._root / folder / re.sub(r"^(~|\$HOME|\$\{HOME\})/", _home, name)))
        return str(path.relative_to(self._root) if path.is_relative_to(self._root) else path)

    def _read(self, path: str) -> str:
        if not os.path.isabs(path) and path in self._base.paths:
            return self._base.read(path)
        file = self._root / path  # an ignored script, or one that the user keeps elsewhere
        if os.path.isfile(file) and os.access(file, os.R_OK) and os.path.getsize(file) < MEGABYTE:
            content = file.read_bytes()
            return "" if b"\0" in content else as_text(content)
        return ""


def _home(_: re.Match[str]) -> str:
    return f"{Path.home()}/"


def _is_shell(text: str, is_given_to: str | None) -> bool:
    if is_given_to:
        return os.path.basename(is_given_to) in shell.SHELLS
    return bool(re.match(r"#!.*\b(ba|z|da|k)?sh\b", text))
