"""Running the project's own commands, set-up and verify, in the sandbox: they run the worker's code."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core.backends.events import Event
from dispatch_core.engine.commands.log import CommandLog
from dispatch_core.engine.commands.output import redact, secrets_in
from dispatch_core.engine.commands.running_test import RunningTest
from dispatch_core.engine.commands.shell import Shell
from dispatch_core.engine.endings import Ending, Interrupted
from dispatch_core.engine.progress import Progress
from dispatch_core.evidence import recording
from dispatch_core.evidence.runs import CheckRun, CommandResult
from dispatch_core.sessions.meta import Commands
from dispatch_core.sessions.record import Verify, VerifyStatus
from dispatch_core.sessions.transcript import CommandFinished, CommandStarted
from dispatch_core.support.files import open_private, remove
from dispatch_core.support.text import duration
from dispatch_core.system.process import Command, run_contained
from dispatch_core.toolchain.registry import Toolchains
from dispatch_core.toolchain.reports import Selection, TestReport, TestRun

_COULD_NOT_RUN = (126, 127)


class CommandRunner(Struct):
    """Runs commands in one shell. Each method raises `Interrupted` when the session is told to stop."""

    shell: Shell
    logs: Path  # the folder for them
    seconds: float  # the limit for one call
    progress: Progress | None
    stop_requested: Callable[[], Ending | None]
    secrets: list[bytes] = []  # to redact, besides those among the commands' own variables
    limit_option: str = "--verify-timeout"  # what sets `seconds`
    is_read_only: bool = False

    def moved_to(self, shell: Shell) -> "CommandRunner":
        return replace(self, shell=shell)

    def unannounced(self, stop_requested: Callable[[], Ending | None]) -> "CommandRunner":
        """A runner for another process, which must not write to the session's transcript or record."""
        return replace(self, progress=None, stop_requested=stop_requested)

    def announce_verify(self) -> None:
        if self.progress:
            (self.logs / "verify.log").unlink(missing_ok=True)  # or an earlier turn's could pass for this one's
            self.progress.enter("verifying")

    def announce_result(self, purpose: str, run: CheckRun) -> None:
        """Add to the transcript a run that an unannounced runner made."""
        for command in run.commands:
            self._tell(CommandStarted(purpose, command.command))
        self._tell(CommandFinished(purpose, run.verify.status or "error"))

    def run(self, commands: Commands, purpose: str) -> Verify:
        """Run each in turn, until one does not pass."""
        return self.check(commands, purpose, Toolchains([])).verify

    def check(
        self,
        commands: Commands,
        purpose: str,
        toolchains: Toolchains | None = None,
        *,
        only: Selection | None = None,
        measure: Sequence[str] = (),
        keep_going: bool = False,
        seconds: float | None = None,
        earlier: CheckRun | None = None,
    ) -> CheckRun:
        """Run each in turn, and learn from the toolchains, by default the folder's own, what each test did.

        `earlier` is a run of the same commands, from which the toolchains learn how long each takes.
        """
        folder, began = self.shell.folder, time.monotonic()
        toolchains = folder.toolchains if toolchains is None else toolchains
        directory = folder.path / commands.folder
        env = self.shell.environment(directory)
        secrets = [*secrets_in(env), *self.secrets]
        deadline = began + min(seconds or self.seconds, self.seconds)
        path = self.logs / f"{purpose}.log"
        usual_seconds = {result.command: result.seconds for result in earlier.commands} if earlier else {}
        results: list[CommandResult] = []
        all_reports: list[TestReport] = []
        with open_private(path, os.O_TRUNC) as file:
            log = CommandLog(file, secrets)
            for line in commands.lines:
                self._tell(CommandStarted(purpose, line))
                run = TestRun(
                    command=folder.script(line), root=folder.path, directory=directory, env=env,
                    folder=self.shell.temporary.with_suffix(".reports"), only=only, measure=list(measure),
                    usual_seconds=usual_seconds.get(line, 0),
                )  # fmt: skip
                running, line_began = RunningTest(run.folder, purpose, self.progress, secrets), time.monotonic()
                status, reports = self._run_recorded(line, run, toolchains, log, deadline, running)
                all_reports += reports
                results.append(_result(line, status, log.tail, reports, secrets, is_chosen=bool(only)))
                results[-1].seconds = time.monotonic() - line_began
                if results[-1].status != "passed" and not keep_going:
                    break
        result = CheckRun(results, str(path), recording.coverage(all_reports), time.monotonic() - began)
        self._tell(CommandFinished(purpose, result.verify.status or "error"))
        return result

    def _run_recorded(
        self, line: str, run: TestRun, toolchains: Toolchains, log: CommandLog, deadline: float, running: RunningTest
    ) -> tuple[VerifyStatus, list[TestReport]]:
        output = run.folder.with_suffix(".output")
        remove(run.folder)
        run.folder.mkdir(parents=True)
        try:
            env = recording.prepare(toolchains, run) if toolchains.names else run.env
            with open_private(output, os.O_TRUNC) as copy:
                log.begin_command(line, copy)
                command = Command(argv=in_bash(run.command), env=env, cwd=run.directory)
                status = self._run(command, run.folder, log, deadline, running)
            return status, recording.read(toolchains, run, output) if toolchains.names else []
        finally:
            remove(run.folder)
            remove(output)

    def _run(
        self, command: Command, reports: Path, log: CommandLog, deadline: float, running: RunningTest
    ) -> VerifyStatus:
        if not (command.cwd and command.cwd.is_dir()):
            log.write(b"The folder that this command runs in does not exist.\n")
            log.end_command()
            return "error"
        confined = self.shell.confined(
            command,
            may_edit=self.shell.lets_commands_edit and not self.is_read_only,
            also_writable=[reports],
        )
        caps = self.shell.watch_caps()

        def should_stop() -> bool:
            running.update()
            return time.monotonic() > deadline or bool(self.stop_requested()) or caps.is_exceeded()

        exit_code = run_contained(confined, log.receive, should_stop)
        log.end_command()
        if ending := self.stop_requested():
            raise Interrupted(ending)
        if caps.reason:
            log.write(f"{caps.reason}\n".encode())
            return "error"
        if time.monotonic() > deadline:
            log.write(
                f"Stopped at the limit of {duration(self.seconds)}. {self.limit_option} allows longer.\n".encode()
            )
            return "error"
        return status_of_exit(exit_code)

    def _tell(self, event: Event) -> None:
        if self.progress:
            self.progress.tell(event)
            self.progress.publish()


def status_of_exit(exit_code: int) -> VerifyStatus:
    if exit_code in _COULD_NOT_RUN:
        return "error"
    if exit_code:
        return "failed"
    return "passed"


def _result(
    line: str, status: VerifyStatus, tail: str, reports: list[TestReport], secrets: list[bytes], is_chosen: bool
) -> CommandResult:
    tests = [test for report in reports for test in report.tests]
    for test in tests:
        test.name = redact(test.name.encode(errors="replace"), secrets).decode()
        test.message = redact(test.message.encode(errors="replace"), secrets).decode()
    result = CommandResult(line, status, tail, [report.runner for report in reports], tests)
    if is_chosen and status == "passed" and result.has_failed_tests:
        result.status = "failed"  # a runner that was told which tests to run exits with 0 whatever they do
    return result


def in_bash(script: str) -> list[str]:
    """The arguments that run a script so that no failure hides: not in `check | tail`, and not in an earlier line."""
    shell = ["/bin/bash", "-o", "pipefail"] if os.path.exists("/bin/bash") else ["/bin/sh"]
    if "\n" in script.strip():
        return [*shell, "-ec", script]
    return [*shell, "-c", script]
