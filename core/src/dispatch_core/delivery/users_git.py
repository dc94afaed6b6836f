"""Running git as the user would, with their hooks, settings and language, on their repository alone."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from dispatch_core.support.text import last_lines
from dispatch_core.workspaces.git import LOCATION_VARIABLES, GitError

NO_HOOKS = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false")


class UsersGit(Struct, frozen=True):
    folder: Path
    env: Mapping[str, str] = {}

    def run(self, *arguments: str, stdin: bytes = b"", lock: BinaryIO | None = None) -> tuple[int, str, str]:
        """Return the exit code, the output and the errors.

        A command that is given the checkout's `lock` holds it, and runs to its end even if we are killed.
        """
        inherited = {name: value for name, value in os.environ.items() if name not in LOCATION_VARIABLES}
        process = subprocess.Popen(
            ["git", "-C", str(self.folder), *arguments],
            env=inherited | dict(self.env),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=bool(lock),
            pass_fds=[lock.fileno()] if lock else [],
        )
        try:
            stdout, stderr = process.communicate(stdin)
        except KeyboardInterrupt:
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                pipe.close()
            process.wait()  # what it did decides whether the change is finished or undone
            raise
        return process.returncode, os.fsdecode(stdout).removesuffix("\n"), stderr.decode(errors="replace")

    def __call__(self, *arguments: str, stdin: bytes = b"", lock: BinaryIO | None = None) -> str:
        exit_code, stdout, stderr = self.run(*arguments, stdin=stdin, lock=lock)
        if exit_code:
            raise GitError(f"git failed: {last_lines(stderr, 4) or f'exit {exit_code}'}")
        return stdout
