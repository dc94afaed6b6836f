"""Running the project's own commands, set-up and verify, in the sandbox: they run the worker's code."""

import os
import time
from contextlib import suppress
from typing import BinaryIO

from dispatch_core.engine.output import LineBuffer, secrets_in
from dispatch_core.engine.run import Ending, Run
from dispatch_core.engine.site import Site
from dispatch_core.sessions.meta import Commands
from dispatch_core.sessions.record import Verify, VerifyStatus
from dispatch_core.sessions.transcript import CommandFinished, CommandStarted
from dispatch_core.support.files import MEGABYTE, open_private
from dispatch_core.support.text import duration, last_lines
from dispatch_core.system.process import Command, Pipe, run_contained

_LOG_LIMIT = 50 * MEGABYTE
_TAIL_BYTES = 6000
_TAIL_LINES = 60
_COULD_NOT_RUN = (126, 127)


class Interrupted(Exception):
    def __init__(self, ending: Ending) -> None:
        self.ending = ending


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


def run_commands(run: Run, site: Site, commands: Commands, purpose: str) -> Verify:
    """Run each in turn, until one does not pass. Raises `Interrupted` on a kill."""
    path = run.session.folder / f"{purpose}.log"
    directory = site.root / commands.folder
    env = site.environment(directory)
    result = Verify("passed", log=str(path))
    deadline = time.monotonic() + run.spec.limits.verify_timeout
    with open_private(path, os.O_TRUNC) as file:
        log = _Log(file, [*secrets_in(env), *run.secrets])
        for line in commands.lines:
            run.tell(CommandStarted(purpose, line))
            run.publish()
            log.write(f"$ {line}\n".encode())
            log.tail = b""
            command = Command(argv=_in_a_shell(site.script(line)), env=env, cwd=directory)
            result.status = _run_one(run, site, command, log, deadline)
            result.tail = last_lines(log.tail.decode(errors="replace"), _TAIL_LINES)
            if result.status != "passed":
                result.command = line
                break
    run.tell(CommandFinished(purpose, result.status or "error"))
    return result


def _in_a_shell(script: str) -> list[str]:
    """No failure may hide behind what follows it: not in `pytest | tail`, and not in an earlier line."""
    shell = ["/bin/bash", "-o", "pipefail"] if os.path.exists("/bin/bash") else ["/bin/sh"]
    return [*shell, "-ec" if "\n" in script.strip() else "-c", script]


def _run_one(run: Run, site: Site, command: Command, log: _Log, deadline: float) -> VerifyStatus:
    if not (command.cwd and command.cwd.is_dir()):
        log.write(b"The folder that this command runs in does not exist.\n")
        return "error"
    may_edit = bool(site.workspace) or not run.spec.read_only
    exit_code = run_contained(
        site.confined(command, may_edit=may_edit),
        log.receive,
        lambda: time.monotonic() > deadline or bool(run.stop_requested()),
    )
    log.end_command()
    if ending := run.stop_requested():
        raise Interrupted(ending)
    if time.monotonic() > deadline:
        log.write(
            f"Stopped after {duration(run.spec.limits.verify_timeout)}. --verify-timeout allows longer.\n".encode()
        )
        return "error"
    return "passed" if exit_code == 0 else "error" if exit_code in _COULD_NOT_RUN else "failed"
