"""The caps on one command's processes, memory and file size.

The kernel's own limits fit only file size. Its limit on memory counts address space, of which honest runtimes reserve
terabytes, and its limit on processes counts every thread of the user's. So those two are measured from outside.
"""

import os
import resource
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dispatch_core.settings.schema import Caps
from dispatch_core.support.files import MEGABYTE
from dispatch_core.system.descendants import descendants
from dispatch_core.system.process import Command

if TYPE_CHECKING:
    import psutil

_PROCESSES = 2048
_SHARE_OF_MEMORY = 0.75
_FILE_MB = 64 * 1024
_LOOK_EVERY = 0.25  # seconds
_THREADS_FOR_EACH_PROCESS = 4
_FEWEST_THREADS = 8192


def file_cap_mb(caps: Caps) -> int:
    return _FILE_MB if caps.max_file_mb is None else caps.max_file_mb


def _process_cap(caps: Caps) -> int:
    return _PROCESSES if caps.max_processes is None else caps.max_processes


def _memory_cap_mb(caps: Caps) -> int:
    if caps.max_memory_mb is not None:
        return caps.max_memory_mb
    return int(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * _SHARE_OF_MEMORY / MEGABYTE)


def with_kernel_limits(command: Command, caps: Caps) -> Command:
    """Cap the size of a file, and slow a fork bomb down until the next look at it."""
    limits = {}
    if megabytes := file_cap_mb(caps):
        limits[resource.RLIMIT_FSIZE] = megabytes * MEGABYTE
    if (processes := _process_cap(caps)) and sys.platform == "linux":
        with suppress(OSError):
            running = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
            limits[resource.RLIMIT_NPROC] = running + max(processes * _THREADS_FOR_EACH_PROCESS, _FEWEST_THREADS)
    earlier = command.before_exec

    def before_exec() -> None:
        for kind, most in limits.items():
            present = resource.getrlimit(kind)
            soft, hard = (most if old == resource.RLIM_INFINITY else min(old, most) for old in present)
            with suppress(OverflowError):  # a cap that large is none
                resource.setrlimit(kind, (soft, hard))
        if earlier:
            earlier()

    return replace(command, before_exec=before_exec)


class CapWatch:
    """Watches the command that this process is running. `caps` is None without a sandbox."""

    def __init__(self, caps: Caps | None, mark: str) -> None:
        self.reason: str | None = None  # why the command was ended
        self._caps = caps
        self._mark = mark
        self._next_look = time.monotonic() + _LOOK_EVERY

    def is_exceeded(self) -> bool:
        """Kill the command if it has passed a cap. Cheap enough to call for every line of output."""
        if self._caps and not self.reason and time.monotonic() >= self._next_look:
            processes = descendants(self._mark, None)
            self.reason = _excess(processes, self._caps)
            self._next_look = time.monotonic() + _LOOK_EVERY
            if self.reason:
                _kill_groups(processes)
        return bool(self.reason)


def _excess(processes: "list[psutil.Process]", caps: Caps) -> str | None:
    if (most := _process_cap(caps)) and len(processes) > most:
        return f"It was stopped for running more than {most} processes. max_processes in your config allows more."
    most = _memory_cap_mb(caps)
    # The quick sum counts a page once for each process that shares it, so it is only a reason to measure.
    if most and _memory_mb(processes, exact=False) > most and _memory_mb(processes, exact=True) > most:
        return f"It was stopped for using more than {most} MB of memory. max_memory_mb in your config allows more."
    return None


def _memory_mb(processes: "list[psutil.Process]", exact: bool) -> float:
    import psutil

    total = 0
    for process in processes:
        with suppress(psutil.Error):
            memory = process.memory_full_info() if exact else process.memory_info()
            total += getattr(memory, "pss", memory.rss)
    return total / MEGABYTE


def _kill_groups(processes: "list[psutil.Process]") -> None:
    """Kill each group that one of these leads, at a stroke. Ended one at a time, they could start others as fast."""
    for process in processes:
        with suppress(OSError):
            if os.getpgid(process.pid) == process.pid:
                os.killpg(process.pid, signal.SIGKILL)
