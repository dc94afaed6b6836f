"""Starting a supervisor that outlives its caller.

    caller -> (a process that exits at once) -> keeper -> supervisor -> worker

The keeper only waits. If the supervisor is killed, its orphans fall to the keeper, which calls `rescue`.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import msgspec

from dispatch_core.system.descendants import adopt_orphans


class _Orders(msgspec.Struct):
    module: str
    name: str
    keep_terminal: bool
    log: int
    lock: int
    go: int  # a pipe from the caller
    report: int  # a pipe to the caller


@contextmanager
def standing_by(module: str, name: str, lock: int, log: Path, keep_terminal: bool) -> Iterator[Callable[[], int]]:
    """Start a process that shares the lock, and runs `module`'s `stand_by()` while the caller gets the session ready.

    Calling what this yields lets it run the module's `supervise(name, lock)`, and returns its pid.
    If the block ends without that, so does the process.
    """
    (go_out, go_in), (report_out, report_in) = os.pipe(), os.pipe()
    output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    orders = _Orders(module, name, keep_terminal, output, lock, go_out, report_in)
    with open(go_in, "wb", buffering=0) as go, open(report_out, "rb", buffering=0) as report:
        try:
            collect = _start(orders)
        finally:
            for descriptor in (output, go_out, report_in):
                os.close(descriptor)

        def begin() -> int:
            go.write(b"!")
            if pid := report.read(32):
                return int(pid)
            raise ChildProcessError(f"The supervisor did not start; see {log}")

        try:
            yield begin
        finally:
            collect()


def _start(orders: _Orders) -> Callable[[], object]:
    """Returns how to wait for the first process. Forking is safe only with one thread, and never on macOS."""
    if sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1:
        if (child := os.fork()) == 0:
            _become_keeper(orders)
        return lambda: os.waitpid(child, 0)
    # -P, or a module in the user's repository could stand in for one of ours.
    argv = [sys.executable, "-P", "-m", __name__, msgspec.json.encode(orders).decode()]
    return subprocess.Popen(argv, pass_fds=(orders.log, orders.lock, orders.go, orders.report)).wait


def _become_keeper(orders: _Orders) -> NoReturn:
    try:
        if not orders.keep_terminal:
            os.setsid()
        if os.fork() == 0:
            _leave_caller(orders)
            adopt_orphans()
            _keep(orders)
    except BaseException:
        sys.excepthook(*sys.exc_info())
        sys.stderr.flush()
        os._exit(1)
    os._exit(0)


def _keep(orders: _Orders) -> None:
    if supervisor := os.fork():
        os.close(orders.report)
        if os.waitpid(supervisor, 0)[1]:
            import_module(orders.module).rescue(orders.name, orders.lock)
        return
    if not orders.keep_terminal:
        os.setsid()
    adopt_orphans()
    os.write(orders.report, str(os.getpid()).encode())
    os.close(orders.report)
    duties = import_module(orders.module)
    duties.stand_by()
    if os.read(orders.go, 1):
        duties.supervise(orders.name, orders.lock)


def _leave_caller(orders: _Orders) -> None:
    """Let go of the caller's files and signal handlers, so that it can end without waiting for us."""
    import gc

    gc.freeze()  # the caller's objects must not close descriptors whose numbers are about to be reused
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    os.chdir("/")
    if not orders.keep_terminal:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(orders.log, 1)
        os.dup2(orders.log, 2)
    for descriptor in set(map(int, os.listdir("/dev/fd"))) - {0, 1, 2, orders.lock, orders.go, orders.report}:
        os.closerange(descriptor, descriptor + 1)
    sys.stdout = sys.stderr = open(2, "w", closefd=False)  # noqa: SIM115


if __name__ == "__main__":
    _become_keeper(msgspec.json.decode(sys.argv[1], type=_Orders))
