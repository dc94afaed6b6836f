"""Running the project's own commands, set-up and verify, in the sandbox: they run the worker's code."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from dispatch_core.engine.endings import Interrupted, StopRequests
from dispatch_core.engine.output import LineBuffer, secrets_in
from dispatch_core.engine.progress import Progress
from dispatch_core.engine.shell import Shell
from dispatch_core.sessions.meta import Commands, Spec
from dispatch_core.sessions.record import Verify, VerifyStatus
from dispatch_core.sessions.transcript import CommandFinished, CommandStarted
from dispatch_core.support.files import MEGABYTE, open_private
from dispatch_core.support.text import duration, last_lines
from dispatch_core.system.process import Command, Pipe, run_contained
from dispatch_core.workspaces.workspace import Workspace

_LOG_LIMIT = 50 * MEGABYTE
_TAIL_BYTES = 6000
_TAIL_LINES = 60
_COULD_NOT_RUN = (126, 127)


class _Log:
    """Keeps the start of the output on disk and its end in memory."""

    def __init__(self, file: BinaryIO, secrets: list[bytes]) -> None:
        self._file = file
        self._buffers = {pipe: LineBuffer(secrets, lambda: None) for pipe in ("stdout", "stderr")}
        self._size = 0
        self.tail = b""

    def receive(self, pipe: Pipe, chunk: bytes) -> None:
        self.write(self._buffers[pipe].feed(chunk))

    def write(self, data: bytes) -> None:
        self.tail = (self.tail + data[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        if self._size < _LOG_LIMIT:
            self._store(data)
        self._size += len(data)

    def end_command(self) -> None:
        for buffer in self._buffers.values():
            self.write(buffer.flush())
        if self._size >= _LOG_LIMIT:
            self._store(b"[the log is cut short here; the output ended with]\n" + self.tail)

    def _store(self, data: bytes) -> None:
        with suppress(OSError):  # a full disk
            self._file.write(data)


class CommandRunner:
    """Runs commands in one shell, with their logs in the folder `logs`."""

    def __init__(self, shell: Shell, spec: Spec, logs: Path, progress: Progress, stop: StopRequests) -> None:
        self.shell = shell
        self.progress = progress
        self.secrets: list[bytes] = []  # to redact, besides those among the commands' own variables
        self._spec = spec
        self._logs = logs
        self._stop = stop

    def moved_to(self, shell: Shell) -> "CommandRunner":
        runner = CommandRunner(shell, self._spec, self._logs, self.progress, self._stop)
        runner.secrets = self.secrets
        return runner

    def run(self, commands: Commands, purpose: str) -> Verify:
        """Run each in turn, until one does not pass. Raises `Interrupted` on a kill."""
        path = self._logs / f"{purpose}.log"
        directory = self.shell.folder.path / commands.folder
        env = self.shell.environment(directory)
        result = Verify("passed", log=str(path))
        deadline = time.monotonic() + self._spec.limits.verify_timeout
        with open_private(path, os.O_TRUNC) as file:
            log = _Log(file, [*secrets_in(env), *self.secrets])
            for line in commands.lines:
                self.progress.tell(CommandStarted(purpose, line))
                self.progress.publish()
                log.write(f"$ {line}\n".encode())
                log.tail = b""
                command = Command(argv=_in_bash(self.shell.folder.script(line)), env=env, cwd=directory)
                result.status = self._run_one(command, log, deadline)
                result.tail = last_lines(log.tail.decode(errors="replace"), _TAIL_LINES)
                if result.status != "passed":
                    result.command = line
                    break
        self.progress.tell(CommandFinished(purpose, result.status or "error"))
        return result

    def _run_one(self, command: Command, log: _Log, deadline: float) -> VerifyStatus:
        if not (command.cwd and command.cwd.is_dir()):
            log.write(b"The folder that this command runs in does not exist.\n")
            return "error"
        may_edit = isinstance(self.shell.folder, Workspace) or not self._spec.read_only
        exit_code = run_contained(
            self.shell.confined(command, may_edit=may_edit),
            log.receive,
            lambda: time.monotonic() > deadline or bool(self._stop.check()),
        )
        log.end_command()
        if ending := self._stop.check():
            raise Interrupted(ending)
        if time.monotonic() > deadline:
            limit = duration(self._spec.limits.verify_timeout)
            log.write(f"Stopped after {limit}. --verify-timeout allows longer.\n".encode())
            return "error"
        if exit_code in _COULD_NOT_RUN:
            return "error"
        return "failed" if exit_code else "passed"


def _in_bash(script: str) -> list[str]:
    """The arguments that run a script so that no failure hides: not in `check | tail`, and not in an earlier line."""
    shell = ["/bin/bash", "-o", "pipefail"] if os.path.exists("/bin/bash") else ["/bin/sh"]
    return [*shell, "-ec" if "\n" in script.strip() else "-c", script]
