"""What the sandbox must also close under WSL, where Windows is in reach."""

import errno
import os
import re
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

_FIRST_X32_CALL = 0x40000000
_AF_VSOCK = 40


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


def _filter_installer() -> Callable[[], int]:
    """The filter refuses AF_VSOCK sockets, and the other ways to make one: io_uring and the 32-bit calls."""
    from dispatch_core.sandbox import seccomp
    from dispatch_core.sandbox.seccomp import ALLOW, ANSWER, FAIL, IF_AT_LEAST, IF_EQUAL, LOAD, instruction

    if not (processor := seccomp.this_processor()):
        machine = os.uname().machine
        raise DispatchError(f"The sandbox cannot keep a worker from Windows on {machine}. Use a virtual machine.")
    no_such_call = instruction(ANSWER, FAIL | errno.ENOSYS)  # on which libraries do without io_uring
    program = [
        instruction(LOAD, seccomp.PROCESSOR_AT),
        instruction(IF_EQUAL, processor.code, skip_if_true=1),
        no_such_call,
        instruction(LOAD, seccomp.CALL_AT),
        instruction(IF_AT_LEAST, _FIRST_X32_CALL, skip_if_false=1),
        no_such_call,
        instruction(IF_EQUAL, seccomp.IO_URING_SETUP, skip_if_false=1),
        no_such_call,
        instruction(IF_EQUAL, processor.socket, skip_if_false=3),
        instruction(LOAD, seccomp.ARGUMENTS_AT),
        instruction(IF_EQUAL, _AF_VSOCK, skip_if_false=1),
        instruction(ANSWER, FAIL | errno.EPERM),
        instruction(ANSWER, ALLOW),
    ]
    return seccomp.installer(program, processor)
