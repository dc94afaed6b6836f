"""Having the kernel ask the supervisor before a command connects anywhere, as seccomp_unotify(2) describes.

Landlock cannot tell one address from another. The answer comes from a look at the command's memory, which a determined
attacker could change afterwards.
"""

import errno
import fcntl
import os
import select
import socket
import struct
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from dispatch_core.sandbox import seccomp
from dispatch_core.sandbox.seccomp import ALLOW, ANSWER, ASK, FAIL, IF_EQUAL, LOAD, instruction
from dispatch_core.system.process import Command, ready_among

Destination = tuple[str, int] | Path  # an address and a port, or a Unix socket

_NEW_LISTENER, _WAIT_KILLABLE = 8, 32
_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_CONTINUE = 1
_QUESTION = struct.Struct("QIIiIQ6Q")  # its id, the thread, flags, the call, the processor, the place, the arguments
_ANSWER = struct.Struct("QqiI")  # the question's id, a result, an error, flags
_LONGEST_ADDRESS = 128
_WHO_MAY_TRACE = Path("/proc/sys/kernel/yama/ptrace_scope")


def can_be_watched() -> bool:
    """False where something else already watches the calls, or where no process may read its children's memory."""
    processor = seccomp.this_processor()
    if not processor or (_WHO_MAY_TRACE.exists() and int(_WHO_MAY_TRACE.read_text()) > 1):
        return False
    listeners: list[int] = []

    def try_filter() -> None:
        with suppress(OSError):
            listeners.append(_installer(processor)())

    trial = threading.Thread(target=try_filter)  # a filter ends with its thread
    trial.start()
    trial.join()
    for listener in listeners:
        os.close(listener)
    return bool(listeners)


class ConnectionGuard:
    """The `Companion` that answers for a command. `objection` gives the error number with which to refuse, if any."""

    def __init__(self, objection: Callable[[Destination], int | None]) -> None:
        processor = seccomp.this_processor()
        assert processor
        self._processor = processor
        self._objection = objection
        self._questions = -1

    def start(self, command: Command, **streams: Any) -> "subprocess.Popen[bytes]":
        install, restrict = _installer(self._processor), command.before_exec
        ours, childs = socket.socketpair()

        def before_exec() -> None:
            if restrict:
                restrict()
            socket.send_fds(childs, [b"."], [install()])

        with ours, childs:
            process = replace(command, before_exec=before_exec).start(**streams)
            self._questions = socket.recv_fds(ours, 1, 1)[1][0]
        return process

    def waits_on(self) -> list[int]:
        return [self._questions] if self._questions >= 0 else []

    def attend(self) -> None:
        if ready_among({self._questions: select.POLLIN}, 0).get(self._questions, 0) & select.POLLIN:
            with suppress(FileNotFoundError):  # a signal has ended the call meanwhile
                self._answer()

    def close(self) -> None:
        os.close(self._questions)
        self._questions = -1

    def _answer(self) -> None:
        question = fcntl.ioctl(self._questions, _RECEIVE, bytes(_QUESTION.size))
        number, thread, _, call, _, _, *arguments = _QUESTION.unpack(question)
        place, length = arguments[1:3] if call == self._processor.connect else arguments[4:6]
        destination = _destination(thread, place, length)
        if destination and (error := self._objection(destination)):
            fcntl.ioctl(self._questions, _SEND, _ANSWER.pack(number, 0, -error, 0))
        else:
            fcntl.ioctl(self._questions, _SEND, _ANSWER.pack(number, 0, 0, _CONTINUE))


def _destination(thread: int, place: int, length: int) -> Destination | None:
    """Read a `sockaddr`. None for other kinds of address, and for a program that has closed its memory to us."""
    try:
        with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
            address = os.pread(memory.fileno(), min(length & 0xFFFFFFFF, _LONGEST_ADDRESS), place)
        family, port = struct.unpack_from("H", address)[0], int.from_bytes(address[2:4])
        if family == socket.AF_INET:
            return socket.inet_ntop(socket.AF_INET, address[4:8]), port
        if family == socket.AF_INET6:
            return socket.inet_ntop(socket.AF_INET6, address[8:24]).removeprefix("::ffff:"), port
    except (OSError, OverflowError, ValueError, struct.error):
        return None
    if family == socket.AF_UNIX and (name := os.fsdecode(address[2:].partition(b"\0")[0])):
        name = name.replace("/proc/self/", f"/proc/{thread}/")
        return Path(os.path.realpath(os.path.join(f"/proc/{thread}/cwd", name)))
    return None


def _installer(processor: seccomp.Processor) -> Callable[[], int]:
    """The filter asks about each `connect`, and each `sendto` that names an address."""
    address_at = seccomp.ARGUMENTS_AT + 4 * 8
    program = [
        instruction(LOAD, seccomp.PROCESSOR_AT),
        instruction(IF_EQUAL, processor.code, skip_if_true=1),
        instruction(ANSWER, ALLOW),
        instruction(LOAD, seccomp.CALL_AT),
        instruction(IF_EQUAL, seccomp.IO_URING_SETUP, skip_if_false=1),
        instruction(ANSWER, FAIL | errno.ENOSYS),  # it could connect unasked, and libraries do without it
        instruction(IF_EQUAL, processor.connect, skip_if_true=3),
        instruction(IF_EQUAL, processor.sendto, skip_if_false=3),
        instruction(LOAD, address_at),
        instruction(IF_EQUAL, 0, skip_if_true=1),
        instruction(ANSWER, ASK),
        instruction(ANSWER, ALLOW),
    ]
    return seccomp.installer(program, processor, _NEW_LISTENER | _WAIT_KILLABLE)
