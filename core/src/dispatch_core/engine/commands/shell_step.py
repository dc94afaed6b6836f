"""A shell command in place of a worker. It gets the sandbox of `setup` and verify, and no key."""

import time

from msgspec.structs import replace

from dispatch_core.engine.commands.runner import CommandRunner
from dispatch_core.engine.endings import Ending, Interrupted
from dispatch_core.sessions.meta import Commands, Spec
from dispatch_core.sessions.record import Error, Record
from dispatch_core.support.text import exact_line, last_lines
from dispatch_core.toolchain.registry import Toolchains


def run_shell_step(spec: Spec, record: Record, runner: CommandRunner) -> Ending | None:
    """Run the task's commands, and keep the end of their output as the answer. Returns None if they succeeded."""
    seconds, began = spec.limits.max_runtime, time.monotonic()
    runner = replace(runner, seconds=seconds, limit_option="max_runtime", is_read_only=spec.read_only)
    try:
        run = runner.check(Commands(spec.commands, spec.folder), "run", Toolchains([]))
    except Interrupted as interruption:
        return interruption.ending
    last = run.commands[-1]
    record.answer = last.tail.strip() or None
    if last.status == "passed":
        return None
    message = f"`{exact_line(last.command, 120)}` failed. {last_lines(last.tail, 3)}".strip()
    if time.monotonic() - began > seconds:
        return Ending("timed_out", Error("command", message))
    return Ending("worker_failed", Error("command", message))
