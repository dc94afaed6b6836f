"""What the sandbox must also close under WSL, where Windows is in reach."""

import errno
import os
import re
import struct
from collections.abc import Callable
from glob import escape, glob
from pathlib import Path

from msgspec.structs import replace

from dispatch_core.support.errors import DispatchError
from dispatch_core.system.process import Command

# The sockets through which a Linux process starts a Windows program, which no Linux sandbox confines.
INTEROP_SOCKETS = "/run/WSL"
_MOUNTS = Path("/proc/self/mounts")
_WINDOWS_FILE_SYSTEMS = ("9p", "drvfs", "virtiofs")

# For each processor, the kernel's code for it and its number for the `socket` call.
_PROCESSORS = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}
_IO_URING_SETUP = 425
_FIRST_X32_CALL = 0x40000000
_AF_VSOCK = 40
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 22, 38, 2


def is_wsl() -> bool:
    has_its_kernel = "microsoft" in os.uname().release.lower()
    return has_its_kernel or "WSL_DISTRO_NAME" in os.environ or os.path.isdir(INTEROP_SOCKETS)


def windows_profiles() -> list[str]:
    """The folder of each Windows user, on every drive, wherever `/etc/wsl.conf` has the drives mounted."""
    profiles = []
    for line in os.fsdecode(_MOUNTS.read_bytes()).splitlines():
        _, mount_point, file_system, *_ = line.split(" ")
        if file_system in _WINDOWS_FILE_SYSTEMS:
            drive = re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), mount_point)
            profiles += glob(f"{escape(drive)}/Users/*")
    return profiles


def cut_off_from_windows(command: Command) -> Command:
    """The command, unable to open the kind of socket that leads to Windows."""
    install_filter, restrict = _filter_installer(), command.before_exec

    def before_exec() -> None:
        install_filter()
        if restrict:
            restrict()

    env = {name: value for name, value in command.env.items() if name != "WSL_INTEROP"}
    return replace(command, env=env, before_exec=before_exec)


def _filter_installer() -> Callable[[], None]:
    import ctypes

    program = _seccomp_program()
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]

    def install() -> None:
        code = ctypes.create_string_buffer(b"".join(program))
        header = ctypes.create_string_buffer(struct.pack("HP", len(program), ctypes.addressof(code)))
        prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        if prctl(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(header), 0, 0):
            raise OSError(ctypes.get_errno(), "The kernel refused the seccomp filter")

    return install


def _seccomp_program() -> list[bytes]:
    """A filter that refuses AF_VSOCK sockets, and the other ways to make one: io_uring and the 32-bit calls."""
    machine = os.uname().machine
    if machine not in _PROCESSORS:
        raise DispatchError(f"The sandbox cannot keep a worker from Windows on {machine}. Use a virtual machine.")
    processor, socket_call = _PROCESSORS[machine]

    def instruction(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
        return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)

    load, if_equal, if_at_least, answer = 0x20, 0x15, 0x35, 0x06
    call_at, processor_at, first_argument_at = 0, 4, 16
    allow, fail = 0x7FFF0000, 0x00050000
    no_such_call = instruction(answer, fail | errno.ENOSYS)  # on which libraries do without io_uring
    return [
        instruction(load, processor_at),
        instruction(if_equal, processor, skip_if_true=1),
        no_such_call,
        instruction(load, call_at),
        instruction(if_at_least, _FIRST_X32_CALL, skip_if_false=1),
        no_such_call,
        instruction(if_equal, _IO_URING_SETUP, skip_if_false=1),
        no_such_call,
        instruction(if_equal, socket_call, skip_if_false=3),
        instruction(load, first_argument_at),
        instruction(if_equal, _AF_VSOCK, skip_if_false=1),
        instruction(answer, fail | errno.EPERM),
        instruction(answer, allow),
    ]
