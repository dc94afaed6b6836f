"""Filters on a process's system calls, as seccomp(2) describes them. For Linux."""

import ctypes
import errno
import os
import struct
from collections.abc import Callable
from typing import NamedTuple

# The kinds of instruction, the places that `LOAD` reads, and the answers.
LOAD, IF_EQUAL, IF_AT_LEAST, ANSWER = 0x20, 0x15, 0x35, 0x06
CALL_AT, PROCESSOR_AT, ARGUMENTS_AT = 0, 4, 16
ALLOW, FAIL, ASK = 0x7FFF0000, 0x00050000, 0x7FC00000

IO_URING_SETUP = 425  # the same call on every processor
FCHMODAT2 = 452  # likewise
NO_CALL = 0xFFFF
_PR_SET_NO_NEW_PRIVS = 38
_SET_MODE_FILTER = 1


class Processor(NamedTuple):
    """The kernel's code for a processor, and its numbers for some calls."""

    code: int
    seccomp: int
    socket: int
    connect: int
    sendto: int
    prctl: int
    fchmod: int
    fchown: int
    fchmodat: int
    fchownat: int
    linkat: int
    link: int = NO_CALL
    chmod: int = NO_CALL
    chown: int = NO_CALL
    lchown: int = NO_CALL


_PROCESSORS = {
    "x86_64": Processor(0xC000003E, 317, 41, 42, 44, 157, 91, 93, 268, 260, 265, 86, 90, 92, 94),
    "aarch64": Processor(0xC00000B7, 277, 198, 203, 206, 167, 52, 55, 53, 54, 37),
}


def this_processor() -> Processor | None:
    return _PROCESSORS.get(os.uname().machine)


def instruction(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)


def loading_call(processor: Processor) -> list[bytes]:
    """The start of a filter that judges only this processor's calls."""
    return [
        instruction(LOAD, PROCESSOR_AT),
        instruction(IF_EQUAL, processor.code, skip_if_true=1),
        instruction(ANSWER, ALLOW),
        instruction(LOAD, CALL_AT),
    ]


def on_connecting(processor: Processor, answer: int) -> list[bytes]:
    """The part of a filter that gives this answer to each `connect`, and each `sendto` that names an address."""
    return [
        instruction(IF_EQUAL, IO_URING_SETUP, skip_if_false=1),
        instruction(ANSWER, FAIL | errno.ENOSYS),  # it could connect unasked, and libraries do without it
        instruction(IF_EQUAL, processor.connect, skip_if_true=3),
        instruction(IF_EQUAL, processor.sendto, skip_if_false=3),
        instruction(LOAD, ARGUMENTS_AT + 4 * 8),
        instruction(IF_EQUAL, 0, skip_if_true=1),
        instruction(ANSWER, answer),
    ]


def installer(program: list[bytes], processor: Processor, flags: int = 0) -> Callable[[], int]:
    """Return a function that puts its own thread under the filter, and returns what the kernel did."""
    libc = ctypes.CDLL(None, use_errno=True)
    libc.prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
    libc.syscall.argtypes = [ctypes.c_long] * 4

    def install() -> int:
        code = ctypes.create_string_buffer(b"".join(program))
        header = ctypes.create_string_buffer(struct.pack("HP", len(program), ctypes.addressof(code)))
        libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        result: int = libc.syscall(processor.seccomp, _SET_MODE_FILTER, flags, ctypes.addressof(header))
        if result < 0:
            raise OSError(ctypes.get_errno(), "The kernel refused the seccomp filter")
        return result

    return install
