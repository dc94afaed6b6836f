"""Running one command to its end, with nothing left behind."""

import fcntl
import os
import select
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Literal, Protocol, cast
from weakref import WeakSet

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core.system.descendants import MARKER, end_descendants, sweep

Pipe = Literal["stdout", "stderr"]

_TICK = 0.05
_CHUNK = 1 << 18
_STOP_GRACE = 2.0


_inputs: WeakSet[IO[bytes]] = WeakSet()


def _close_inputs() -> None:
    """Close a fork's copy of each command's stdin, or the command would never see the end of its input."""
    for file in _inputs:
        file.close()


os.register_at_fork(after_in_child=_close_inputs)


class Companion(Protocol):
    """What serves one command from outside for as long as it runs, as its proxy does."""

    def start(self, command: "Command", **streams: Any) -> "subprocess.Popen[bytes]":
        """Start the command, changed as it must be to reach this."""

    def waits_on(self) -> list[int]:
        """Return the open files on which a request would arrive. `attend` must follow when one is readable."""

    def attend(self) -> None:
        """Do what is due, without blocking."""

    def close(self) -> None: ...


class Command(Struct, kw_only=True):
    argv: list[str]
    env: dict[str, str]
    cwd: Path | None = None
    stdin: bytes = b""
    more_input: Callable[[], bytes | None] | None = None  # keeps stdin open, and is asked until it gives None
    before_exec: Callable[[], None] | None = None
    pass_fds: tuple[int, ...] = ()
    companions: tuple[Companion, ...] = ()

    def start(self, **streams: Any) -> "subprocess.Popen[bytes]":
        if self.companions:
            return self.companions[0].start(replace(self, companions=self.companions[1:]), **streams)
        return subprocess.Popen(
            self.argv, env=self.env, cwd=self.cwd, preexec_fn=self.before_exec, pass_fds=self.pass_fds, **streams
        )

    def wait_for(self, files: dict[int, int], timeout: float) -> list[int]:
        """Wait until a companion has work or one of these files has its event, and return the files that do."""
        for_companions = {descriptor: select.POLLIN for one in self.companions for descriptor in one.waits_on()}
        return [descriptor for descriptor in ready_among(files | for_companions, timeout) if descriptor in files]


def ready_among(files: dict[int, int], timeout: float) -> dict[int, int]:
    """Wait for the `poll` event that each file is given, and return the events that came."""
    waiting = select.poll()
    for descriptor, event in files.items():
        waiting.register(descriptor, event)
    return dict(waiting.poll(timeout * 1000))


class Pipes:
    """Feeds a process its input and hands on its output, never blocking on either."""

    def __init__(self, command: Command, receive: Callable[[Pipe, bytes], None], close_stdin: bool = True) -> None:
        pipe = subprocess.PIPE
        self.process = command.start(stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True)
        self._receive = receive
        self._unsent = memoryview(command.stdin)
        self._close_stdin = close_stdin
        self._more_input = command.more_input
        assert self.process.stdin
        assert self.process.stdout
        self._stdin = self.process.stdin
        _inputs.add(self._stdin)
        self._command = command
        self._open = {getattr(self.process, name).fileno(): name for name in ("stdin", "stdout", "stderr")}
        for descriptor in self._open:
            os.set_blocking(descriptor, False)
        with suppress(AttributeError, OSError):  # only Linux can widen a pipe, and a flood then takes fewer reads
            fcntl.fcntl(self.process.stdout.fileno(), fcntl.F_SETPIPE_SZ, _CHUNK)

    def pump(self, timeout: float = _TICK) -> bool:
        """Move whatever is ready within `timeout`, and say whether anything was."""
        if self._more_input and not self._unsent:
            self._ask_for_input(self._more_input)
        if not self._open:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(timeout)
            return False
        events = {file: select.POLLOUT if name == "stdin" else select.POLLIN for file, name in self._open.items()}
        ready = self._command.wait_for(events, timeout)
        for descriptor in ready:
            if self._open[descriptor] == "stdin":
                self._send(descriptor)
            elif chunk := os.read(descriptor, _CHUNK):
                self._receive(cast(Pipe, self._open[descriptor]), chunk)
            else:
                del self._open[descriptor]
        return bool(ready)

    def _send(self, descriptor: int) -> None:
        try:
            self._unsent = self._unsent[os.write(descriptor, self._unsent[:_CHUNK]) :]
        except BrokenPipeError:
            self._unsent = self._unsent[:0]
        if not self._unsent:
            del self._open[descriptor]
            if self._close_stdin and not self._more_input:
                self._stdin.close()

    def _ask_for_input(self, more_input: Callable[[], bytes | None]) -> None:
        data = more_input()
        if data is None:
            self._more_input = None
            self._open.pop(self._stdin.fileno(), None)
            self._stdin.close()
        elif data:
            self._unsent = memoryview(data)
            self._open[self._stdin.fileno()] = "stdin"

    def drain(self) -> None:
        """Take what is left in the pipes. Bounded, since a stray writer could keep them full for ever."""
        for _ in range(64):
            if not self.pump(0):
                break

    def close(self) -> None:
        for name in ("stdin", "stdout", "stderr"):
            getattr(self.process, name).close()


def run_contained(
    command: Command,
    receive: Callable[[Pipe, bytes], None],
    should_stop: Callable[[], bool],
    meanwhile: Callable[[], None] = lambda: None,
) -> int:
    """Run until the command exits or `should_stop`, then end all its descendants. For supervisors only."""
    pipes = Pipes(command, receive)
    pipes.pump(0)  # hands over its input
    meanwhile()
    exit_code = _see_through(pipes.process, command, should_stop, pause=pipes.pump)
    pipes.drain()
    pipes.close()
    return exit_code


def run_on_terminal(command: Command, should_stop: Callable[[], bool]) -> int:
    from dispatch_core.system.terminal import lending_terminal

    with lending_terminal():
        return _see_through(command.start(), command, should_stop, pause=lambda: command.wait_for({}, _TICK))


def _see_through(
    process: "subprocess.Popen[bytes]", command: Command, should_stop: Callable[[], bool], pause: Callable[[], object]
) -> int:
    """Wait for a started command, and return its exit code once nothing of it is left."""
    try:
        while process.poll() is None and not should_stop():
            pause()
            for companion in command.companions:
                companion.attend()
    finally:
        if process.poll() is None:
            end_descendants(command.env[MARKER], _STOP_GRACE, leader=process.pid)
        exit_code = process.wait()
        for companion in command.companions:
            companion.close()  # first, as a sweep is quick only when no child is left
        sweep(command.env[MARKER], leader=process.pid)
    return exit_code
