"""Running one command to its end, with nothing left behind."""

import os
import selectors
import subprocess
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from dispatch_core.system.descendants import MARKER, end_descendants, sweep

Pipe = Literal["stdout", "stderr"]

_TICK = 0.1
_CHUNK = 1 << 16
_STOP_GRACE = 2.0


class Command(Struct, kw_only=True):
    argv: list[str]
    env: dict[str, str]
    cwd: Path | None = None
    stdin: bytes = b""
    before_exec: Callable[[], None] | None = None
    pass_fds: tuple[int, ...] = ()
    # Starts what must run beside the command, gives the command as it is then to be started, and stops it again.
    companion: "Callable[[Command], AbstractContextManager[Command]] | None" = None

    def accompanied(self) -> "AbstractContextManager[Command]":
        return self.companion(self) if self.companion else nullcontext(self)

    def start(self, **streams: Any) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            self.argv, env=self.env, cwd=self.cwd, preexec_fn=self.before_exec, pass_fds=self.pass_fds, **streams
        )


class Pipes:
    """Feeds a process its input and hands on its output, never blocking on either."""

    def __init__(self, command: Command, receive: Callable[[Pipe, bytes], None], close_stdin: bool = True) -> None:
        pipe = subprocess.PIPE
        self.process = command.start(stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True)
        self._receive = receive
        self._unsent = memoryview(command.stdin)
        self._close_stdin = close_stdin
        self._selector = selectors.DefaultSelector()
        for name in ("stdin", "stdout", "stderr"):
            file = getattr(self.process, name)
            os.set_blocking(file.fileno(), False)
            self._selector.register(file, selectors.EVENT_WRITE if name == "stdin" else selectors.EVENT_READ, name)

    def pump(self, timeout: float = _TICK) -> bool:
        """Move whatever is ready within `timeout`, and say whether anything was."""
        if not self._selector.get_map():
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(timeout)
            return False
        ready = self._selector.select(timeout)
        for key, _ in ready:
            if key.data == "stdin":
                self._send(key.fd)
            elif chunk := os.read(key.fd, _CHUNK):
                self._receive(key.data, chunk)
            else:
                self._selector.unregister(key.fd)
        return bool(ready)

    def _send(self, descriptor: int) -> None:
        try:
            self._unsent = self._unsent[os.write(descriptor, self._unsent[:_CHUNK]) :]
        except BrokenPipeError:
            self._unsent = self._unsent[:0]
        if not self._unsent:
            self._selector.unregister(descriptor)
            if self._close_stdin and self.process.stdin:
                self.process.stdin.close()

    def drain(self) -> None:
        """Take what is left in the pipes. Bounded, since a stray writer could keep them full for ever."""
        for _ in range(64):
            if not self.pump(0):
                break

    def close(self) -> None:
        self._selector.close()
        for name in ("stdin", "stdout", "stderr"):
            getattr(self.process, name).close()


def run_contained(command: Command, receive: Callable[[Pipe, bytes], None], should_stop: Callable[[], bool]) -> int:
    """Run until the command exits or `should_stop`, then end all its descendants. For supervisors only."""
    with ExitStack() as companion:
        pipes = Pipes(companion.enter_context(command.accompanied()), receive)
        try:
            while pipes.process.poll() is None and not should_stop():
                pipes.pump()
        finally:
            exit_code = _finish(pipes.process, command, companion)
    pipes.drain()
    pipes.close()
    return exit_code


def run_on_terminal(command: Command, should_stop: Callable[[], bool]) -> int:
    from dispatch_core.system.terminal import lending_terminal

    with lending_terminal(), ExitStack() as companion:
        process = companion.enter_context(command.accompanied()).start()
        while process.poll() is None and not should_stop():
            with suppress(subprocess.TimeoutExpired):
                process.wait(_TICK)
        return _finish(process, command, companion)


def _finish(process: "subprocess.Popen[bytes]", command: Command, companion: ExitStack) -> int:
    if process.poll() is None:
        end_descendants(command.env[MARKER], _STOP_GRACE, leader=process.pid)
    exit_code = process.wait()
    companion.close()  # first, as a sweep is quick only when no child is left
    sweep(command.env[MARKER], leader=process.pid)
    return exit_code
