"""Having the kernel ask the supervisor about the calls that Landlock cannot judge, as seccomp_unotify(2) describes.

Those are connecting, changing a file's mode or owner, and making a hard link. The answer comes from a look
at the command's memory, which a determined attacker could change afterwards.
"""

import errno
import fcntl
import os
import re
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
from dispatch_core.sandbox.policy import Policy
from dispatch_core.sandbox.seccomp import ALLOW, ANSWER, ASK, FAIL, IF_EQUAL, LOAD, instruction
from dispatch_core.system.process import Command, ready_among

Destination = tuple[str, int] | Path  # an address and a port, or a Unix socket

_NEW_LISTENER, _WAIT_KILLABLE = 8, 32
_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_CONTINUE = 1
_QUESTION = struct.Struct("QIIiIQ6Q")  # its id, the thread, flags, the call, the processor, the place, the arguments
_ANSWER = struct.Struct("QqiI")  # the question's id, a result, an error, flags
_LONGEST_ADDRESS, _LONGEST_PATH = 128, 4096
_OWN_FOLDER = -100 & 0xFFFFFFFF  # AT_FDCWD
_NO_FOLLOW, _FOLLOW = 0x100, 0x400
_PR_SET_DUMPABLE = 4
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


class Guard:
    """The `Companion` that answers for a command.

    `objection` gives the error number with which to refuse a connection, if any. Without it, none is asked about.
    """

    def __init__(self, policy: Policy, objection: Callable[[Destination], int | None] | None = None) -> None:
        processor = seccomp.this_processor()
        assert processor
        self._processor = processor
        self._policy = policy
        self._writable = [path for path, access in policy.rules.items() if access == "write"]
        self._objection = objection
        self._questions = -1

    def start(self, command: Command, **streams: Any) -> "subprocess.Popen[bytes]":
        install, restrict = _installer(self._processor, bool(self._objection)), command.before_exec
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
        try:
            error = self._objection_to(thread, call, arguments)
        except (OSError, OverflowError, ValueError, struct.error):  # what cannot be read is not allowed
            error = errno.EFAULT
        if error:
            fcntl.ioctl(self._questions, _SEND, _ANSWER.pack(number, 0, -error, 0))
        else:
            fcntl.ioctl(self._questions, _SEND, _ANSWER.pack(number, 0, 0, _CONTINUE))

    def _objection_to(self, thread: int, call: int, arguments: list[int]) -> int | None:
        processor = self._processor

        def path_in(argument: int, folder: int = _OWN_FOLDER, follows: bool = True) -> Path:
            return _path(thread, _read(thread, arguments[argument], _LONGEST_PATH), folder & 0xFFFFFFFF, follows)

        if call in (processor.connect, processor.sendto):
            assert self._objection
            place, length = arguments[1:3] if call == processor.connect else arguments[4:6]
            destination = _destination(thread, _read(thread, place, min(length & 0xFFFFFFFF, _LONGEST_ADDRESS)))
            return self._objection(destination) if destination else None
        if call == processor.link:
            return self._objection_to_link(path_in(0, follows=False), path_in(1))
        if call == processor.linkat:
            source = path_in(1, arguments[0], follows=bool(arguments[4] & _FOLLOW))
            return self._objection_to_link(source, path_in(3, arguments[2]))
        if call in (processor.chmod, processor.chown, processor.lchown):
            return self._objection_to_change(path_in(0, follows=call != processor.lchown))
        if call in (processor.fchmod, processor.fchown):  # which need the file open only for reading
            return self._objection_to_change(_path(thread, b"", arguments[0] & 0xFFFFFFFF))
        flags = {processor.fchownat: arguments[4], seccomp.FCHMODAT2: arguments[3]}.get(call, 0)
        return self._objection_to_change(path_in(1, arguments[0], follows=not flags & _NO_FOLLOW))

    def _objection_to_change(self, path: Path) -> int | None:
        if self._policy.access_to(path) == "write" or _is_shared(path) or not os.path.lexists(path):
            return None
        return errno.EPERM

    def _objection_to_link(self, source: Path, target: Path) -> int | None:
        """An installer links packages out of its cache, which an edit to one would then alter. Refused, it copies."""
        if any(source.is_relative_to(folder) and target.is_relative_to(folder) for folder in self._writable):
            return None
        return None if _is_shared(source) or not os.path.lexists(source) else errno.EXDEV


def _is_shared(path: Path) -> bool:
    """Landlock lets every command make shared memory and terminals, whatever its policy."""
    return str(path).startswith(("/dev/shm/", "/dev/pts/"))


def _read(thread: int, place: int, length: int) -> bytes:
    with open(f"/proc/{thread}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), length, place)


def _path(thread: int, text: bytes, folder: int = _OWN_FOLDER, follows: bool = True) -> Path:
    """The real path that a thread means, starting from a folder that it has open."""
    name = os.fsdecode(text.partition(b"\0")[0])
    name = re.sub(r"^(/proc/(thread-)?self|/dev(?=/fd/))", f"/proc/{thread}", name)
    path = Path(f"/proc/{thread}", "cwd" if folder == _OWN_FOLDER else f"fd/{folder}", name)
    if follows or os.path.basename(name) in ("", ".", ".."):
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(path.parent), path.name)


def _destination(thread: int, address: bytes) -> Destination | None:
    """Read a `sockaddr`. None for other kinds of address."""
    family, port = struct.unpack_from("H", address)[0], int.from_bytes(address[2:4])
    if family == socket.AF_INET:
        return socket.inet_ntop(socket.AF_INET, address[4:8]), port
    if family == socket.AF_INET6:
        return socket.inet_ntop(socket.AF_INET6, address[8:24]).removeprefix("::ffff:"), port
    if family == socket.AF_UNIX and address[2:3].strip(b"\0"):
        return _path(thread, address[2:])
    return None


def _installer(processor: seccomp.Processor, with_connections: bool = True) -> Callable[[], int]:
    changes = [processor.chmod, processor.chown, processor.lchown, processor.fchmodat, processor.fchownat]
    changes += [processor.fchmod, processor.fchown]
    program = [
        *seccomp.loading_call(processor),
        instruction(IF_EQUAL, processor.prctl, skip_if_false=4),
        instruction(LOAD, seccomp.ARGUMENTS_AT),
        instruction(IF_EQUAL, _PR_SET_DUMPABLE, skip_if_false=1),
        instruction(ANSWER, FAIL),  # with error 0, so it seems to work. It would close the program's memory to us.
        instruction(ANSWER, ALLOW),
    ]
    for call in (*changes, seccomp.FCHMODAT2, processor.link, processor.linkat):
        program += [instruction(IF_EQUAL, call, skip_if_false=1), instruction(ANSWER, ASK)]
    if with_connections:
        program += seccomp.on_connecting(processor, ASK)
    return seccomp.installer([*program, instruction(ANSWER, ALLOW)], processor, _NEW_LISTENER | _WAIT_KILLABLE)
