"""Running git so that no hook or setting of a worker's takes part."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import IO, Protocol

from msgspec import Struct

from dispatch_core.support.errors import DispatchError
from dispatch_core.support.text import last_lines
from dispatch_core.system.process import Command

# Set inside git hooks, where they would point every command at the user's checkout.
LOCATION_VARIABLES = (
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_PREFIX", "GIT_QUARANTINE_PATH", "GIT_DIFF_OPTS",
    "GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
)  # fmt: skip
_SETTINGS = (
    "core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false", "core.untrackedCache=false",
    "core.ignoreStat=false", "core.trustctime=true", "core.checkStat=default", "core.safecrlf=false",
    "index.sparse=false", "submodule.recurse=false", "gc.auto=0", "checkout.workers=0",
    "checkout.thresholdForParallelism=1000",
)  # fmt: skip
# Out of reach of a signal to our process group, which would leave the user a stale lock or half a change.
_MUST_FINISH = ("update-ref", "apply")


class Confine(Protocol):
    """A sandbox for git and the filters that it runs."""

    def wrap(self, command: Command, writable: list[Path]) -> Command:
        """Return the command inside the sandbox."""

    def check(self, stderr: str) -> None:
        """Raise `GitError` if git's complaints show that the sandbox made a filter fail."""


class GitError(DispatchError):
    pass


@cache
def _program() -> str:
    if found := shutil.which("git"):
        return os.path.abspath(found)
    raise DispatchError("git was not found. Install git 2.38 or later.")


class Pending:
    """A git command under way, so that independent ones can overlap."""

    def __init__(
        self, name: str, command: Command, source: IO[bytes] | None, stdout: IO[bytes] | None, confine: Confine | None
    ) -> None:
        self._name = name
        self._confine = confine
        self._stdin = command.stdin
        self.complaints = ""  # what it wrote to stderr, once it has finished
        stdin = source or (subprocess.PIPE if command.stdin else subprocess.DEVNULL)
        streams = {"stdin": stdin, "stdout": stdout or subprocess.PIPE, "stderr": subprocess.PIPE}
        self._process = command.start(**streams, start_new_session=name in _MUST_FINISH)

    def finish(self) -> tuple[int, bytes, str]:
        stdout, stderr = self._process.communicate(self._stdin or None)
        self.complaints = stderr.decode(errors="replace")
        if self._confine:
            self._confine.check(self.complaints)
        return self._process.returncode, stdout or b"", self.complaints

    def output(self) -> bytes:
        exit_code, stdout, stderr = self.finish()
        if exit_code:
            errors = "\n".join(line for line in stderr.splitlines() if line.startswith(("error:", "fatal:")))
            raise GitError(f"git {self._name} failed: {last_lines(errors or stderr, 4) or f'exit {exit_code}'}")
        return stdout

    def text(self) -> str:
        return os.fsdecode(self.output()).removesuffix("\n")

    def items(self) -> list[str]:
        """The output of a command that was given `-z`."""
        return separated(self.output())


class Git(Struct, frozen=True):
    """Git in `folder`. With `git_dir`, that folder is the work tree and its own `.git` is never read."""

    folder: Path
    git_dir: Path | None = None
    index: Path | None = None
    confine: Confine | None = None
    objects: Path | None = None  # where objects are read and written, in place of the git directory's own

    def start(
        self,
        *arguments: str,
        stdin: bytes | IO[bytes] = b"",
        stdout: IO[bytes] | None = None,
        env: Mapping[str, str] = {},
    ) -> Pending:
        environment = {name: value for name, value in os.environ.items() if name not in LOCATION_VARIABLES}
        environment |= {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **env}
        if self.git_dir:
            environment |= {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(self.folder)}
        if self.objects:
            environment["GIT_OBJECT_DIRECTORY"] = str(self.objects)
        if self.index:
            environment["GIT_INDEX_FILE"] = str(self.index)
        settings = (word for setting in _SETTINGS for word in ("-c", setting))
        argv = [_program(), "-C", str(self.folder), *settings, *arguments]
        command = Command(argv=argv, env=environment, stdin=stdin if isinstance(stdin, bytes) else b"")
        if self.confine and self.index:
            command = self.confine.wrap(command, [self.folder, self.index.parent])
        return Pending(arguments[0], command, None if isinstance(stdin, bytes) else stdin, stdout, self.confine)

    def __call__(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> str:
        return self.start(*arguments, stdin=stdin, env=env).text()


def joined(items: list[str]) -> bytes:
    """Input for a command that was given `-z`."""
    return os.fsencode("".join(f"{item}\0" for item in items))


def separated(data: bytes) -> list[str]:
    """Split git's NUL-terminated output into names."""
    return os.fsdecode(data).split("\0")[:-1]
