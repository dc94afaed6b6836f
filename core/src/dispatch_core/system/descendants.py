"""Ending everything that a run started, and nothing else."""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

# Set in every process of a run. It finds them where ancestry cannot: on macOS, and once their keeper is dead.
MARKER = "DISPATCH_RUN_MARK"
_PR_SET_CHILD_SUBREAPER = 36

# Children of this process that sweep up after themselves, and that its own sweeps leave alone.
spared: set[int] = set()


def adopt_orphans() -> None:
    """Make descendants that lose their parent, `setsid` or not, children of this process."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _childless() -> bool:
    """Collect the children that have ended, and say whether none is left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return True
    return False


def _has_only_spared_children() -> bool:
    with suppress(FileNotFoundError), open(f"/proc/self/task/{os.getpid()}/children") as file:
        return spared.issuperset(map(int, file.read().split()))
    return False


def descendants(mark: str, leader: int | None) -> "list[psutil.Process]":
    import psutil

    found = [] if sys.platform == "linux" else _marked(mark, leader)
    for child in psutil.Process().children():
        if child.pid not in spared:
            with suppress(psutil.Error):
                found += [child, *child.children(recursive=True)]
    return found


def _marked(mark: str, leader: int | None = None) -> "list[psutil.Process]":
    """The processes that carry the mark, their children, and all in a session that one of them, or `leader`, began.

    The session finds what the mark cannot: macOS shows the environment of its own programs as empty.
    """
    import psutil

    ours = {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}
    others = [process for process in psutil.process_iter() if process.pid not in ours]
    found, leaders = [], {leader}
    for process in others:
        with suppress(psutil.Error):
            if process.environ().get(MARKER) == mark:
                leaders.add(process.pid)
                found += [process, *process.children(recursive=True)]
    for process in others:
        with suppress(psutil.Error, OSError):
            if os.getsid(process.pid) in leaders:
                found += [process, *process.children(recursive=True)]
    return list(dict.fromkeys(found))


def _signal_living(processes: "list[psutil.Process]", number: int) -> bool:
    """Signal those that are alive, and say whether any was."""
    import psutil

    any_alive = False
    for process in processes:
        with suppress(psutil.Error):
            if process.status() != psutil.STATUS_ZOMBIE:
                # bubblewrap would answer SIGTERM by killing the worker outright.
                if number != signal.SIGTERM or process.name() != "bwrap":
                    process.send_signal(number)
                any_alive = True
    return any_alive


def _end(find: "Callable[[], list[psutil.Process]]", grace: float) -> None:
    if grace and _signal_living(asked := find(), signal.SIGTERM):
        deadline = time.monotonic() + grace
        while _signal_living(asked, 0) and time.monotonic() < deadline:
            time.sleep(0.01)
    deadline = time.monotonic() + 10  # a process stuck in the kernel cannot be waited for
    while _signal_living(find(), signal.SIGKILL) and time.monotonic() < deadline:
        time.sleep(0.005)


def end_descendants(mark: str, grace: float, leader: int | None = None) -> None:
    """Ask, wait up to `grace` seconds, then kill. `leader` is the pid of the command that was started.

    Only for a process that called `adopt_orphans`.
    """
    _end(lambda: descendants(mark, leader), grace)


def sweep(mark: str, grace: float = 0.5, leader: int | None = None) -> None:
    """End what a finished command left running. Costs next to nothing when it left nothing."""
    if sys.platform == "linux":
        for _ in range(20):  # a sandbox's own helper outlives its command by a moment
            if _childless() or _has_only_spared_children():
                return
            time.sleep(0.0005)
    end_descendants(mark, grace, leader)
    _childless()


def end_marked(mark: str) -> None:
    _end(lambda: _marked(mark), grace=0)


def is_inside_session() -> bool:
    """Say whether a worker, a shell step or verify started this process."""
    return MARKER in os.environ
