"""One turn of the worker: start it, follow it, stop it when it must be stopped, and say how it ended."""

import os
import time
from collections.abc import Callable

from msgspec import Struct

from dispatch_core.backends.contract import Stream
from dispatch_core.backends.events import Failure, Finished, Heard, Started, Text, WorkerEvent
from dispatch_core.backends.failures import failure, unwrapped
from dispatch_core.backends.registry import BrokenBackend
from dispatch_core.engine.commands.output import LINE_LIMIT_MB, LineBuffer, redact, secrets_in
from dispatch_core.engine.commands.reach import with_worker
from dispatch_core.engine.commands.shell import Shell
from dispatch_core.engine.endings import Ending, StopRequests
from dispatch_core.engine.progress import Progress
from dispatch_core.engine.worker import project_settings
from dispatch_core.engine.worker.backend_state import lay_out_state, remove_login_copies
from dispatch_core.engine.worker.corrections import LiveCorrections
from dispatch_core.engine.worker.guards import Guards
from dispatch_core.engine.worker.launching import Plan
from dispatch_core.engine.worker.meter import Meter
from dispatch_core.engine.worker.tally import Tally
from dispatch_core.sandbox.policy import Policy
from dispatch_core.sessions.mailbox import Mailbox
from dispatch_core.sessions.record import Error, Usage
from dispatch_core.support.text import last_lines, one_line
from dispatch_core.system.process import Command, Pipe, run_contained, run_on_terminal
from dispatch_core.workspaces.workspace import Workspace

# How long a CLI gets to exit by itself, after its result and after a failure.
_RESULT_GRACE = 3.0
_FAILURE_GRACE = 1.0
_START_UP = 0.06  # the first count loads the prices, which is best done while the CLI is still starting
_STORED_TOKENS_INTERVAL = 1.0  # a subagent can spend while the CLI prints nothing
_STDERR_KEPT = 16_000


class Totals(Struct):
    """What the session had come to before this turn."""

    steps: int
    usage: Usage
    conversation_usage: Usage
    model: str | None


class WorkerResult(Struct):
    ending: Ending | None  # None if the worker finished with a result to judge
    answer: str | None = None
    warnings: list[str] = []
    stderr: str = ""


class WorkerTurn:
    """`on_start` is told the conversation's id and the model, whenever the CLI names either."""

    def __init__(
        self, plan: Plan, shell: Shell, guards: Guards, stop: StopRequests, progress: Progress, before: Totals,
        on_start: Callable[[str | None, str | None], None], mailbox: Mailbox,
    ) -> None:  # fmt: skip
        self._plan = plan
        self._shell = shell
        self._guards = guards
        self._stop = stop
        self._progress = progress
        self._before = before
        self._on_start = on_start
        self._env = shell.environment(plan.turn.directory, plan.launch.unset, for_worker=True) | plan.launch.env
        self._env |= dict.fromkeys(plan.launch.tmpdir_variables, self._env["TMPDIR"])
        self.secrets = secrets_in(self._env, plan.launch.secrets)
        self._buffers = {pipe: LineBuffer(self.secrets, self._note_overflow) for pipe in ("stdout", "stderr")}
        self._parse = plan.backend.parser(plan.turn) if plan.backend.implements("parse") else None
        encode = plan.launch.encode_message if plan.backend.about.takes_corrections else None
        self._corrections = LiveCorrections(mailbox, encode) if encode else None
        meter = Meter(plan.launch, before.conversation_usage)
        self._tally = Tally(meter, self._started, self._heard)
        self._steps, self._usage, self._model = before.steps, before.usage, before.model
        self._warnings: list[str] = []
        self._stderr = ""
        self._last_output = time.monotonic()
        self._settled_at: float | None = None
        self._unpublished = False
        self._first_count_due: float | None = time.monotonic() + _START_UP
        self._stored_tokens_due = time.monotonic() + _STORED_TOKENS_INTERVAL
        self._stopped = False
        self._caps = shell.watch_caps()
        self._ending: Ending | None = None

    def perform(self, may_edit: bool, meanwhile: Callable[[], None]) -> WorkerResult:
        """Run the worker to its end. `meanwhile` is called once, while it starts."""
        plan, folder = self._plan, self._shell.folder
        self._started(Started(plan.launch.conversation, plan.launch.model))
        self._guards.start_clock()
        try:
            lay_out_state(plan)
            if isinstance(folder, Workspace):
                project_settings.set_aside(folder, plan.withheld)
            if plan.turn.interactive:
                run_on_terminal(self._command(may_edit), lambda: bool(self._stop.check() or self._over_caps()))
                self._count_at_a_terminal()
                return WorkerResult(self._stop.check() or self._over_caps())
            exit_code = run_contained(self._command(may_edit), self._receive, self._should_stop, meanwhile)
        finally:
            self._guards.stop_clock()
            remove_login_copies(plan.turn.state)
            if isinstance(folder, Workspace):
                project_settings.put_back(folder)
        self._read_to_the_end(exit_code)
        self._tally.meter.read_stored()
        self._count(complete=self._tally.finished)
        return self._result(self._how_it_ended(exit_code))

    def _command(self, may_edit: bool) -> Command:
        plan = self._plan
        plan.turn.directory.mkdir(parents=True, exist_ok=True)
        command = Command(
            argv=plan.launch.argv, env=self._env, cwd=plan.turn.directory, stdin=plan.launch.stdin.encode()
        )
        if self._corrections:
            command.more_input = self._more_input
        writable = [plan.turn.state, plan.turn.cache, *plan.needs.writable]
        return self._shell.confined(
            command,
            may_edit=may_edit,
            also_writable=writable,
            also_readable=[*plan.readable_logins, *plan.given_files],
            keychain=plan.needs.keychain,
            widen=self._workers_policy,
            worker=plan.network,
        )

    def _workers_policy(self, policy: Policy) -> Policy:
        plan = self._plan
        if plan.turn.in_place:
            policy = project_settings.hidden(policy, plan.turn.root, plan.withheld, self._shell.home)
        return with_worker(policy, plan, self._shell.checkout)

    def _receive(self, pipe: Pipe, chunk: bytes) -> None:
        self._last_output = time.monotonic()
        if text := self._buffers[pipe].feed(chunk).decode(errors="replace"):
            self._read(pipe, text)

    def _read(self, pipe: Pipe, text: str) -> None:
        if pipe == "stderr":
            self._stderr = (self._stderr + text[-_STDERR_KEPT:])[-_STDERR_KEPT:]
        if self._parse:
            self._parse_lines((text.replace("\r\n", "\n") if "\r" in text else text).split("\n")[:-1], pipe, None)
        elif pipe == "stdout":
            self._take([Text(text, delta=True)])

    def _parse_lines(self, lines: list[str], stream: Stream, exit_code: int | None) -> None:
        assert self._parse
        try:
            events = self._parse(lines, stream, exit_code)
            if stream == "exit" and self._stopped:
                events = [event for event in events if not isinstance(event, Failure | Finished)]
            self._take(events)
        except Exception as error:
            message = str(BrokenBackend(self._plan.backend.name, "dispatch_parse", error))
            self._ending = self._ending or Ending("worker_failed", Error("crash", message))

    def _take(self, events: list[WorkerEvent]) -> None:
        if events:
            self._tally.take(events)
            self._progress.tell_all(events)
            self._unpublished = True

    def _started(self, event: Started) -> None:
        self._model = event.model or self._model
        self._on_start(event.conversation if self._plan.backend.about.resumes else None, event.model)

    def _more_input(self) -> bytes | None:
        """Keep the CLI's input open for corrections until it has given its result."""
        if not self._corrections or self._tally.finished or self._tally.failure or self._stopped:
            return None
        return self._corrections.to_send()

    def _heard(self, event: Heard) -> None:
        if self._corrections:
            self._corrections.note_heard(event)

    def _note_overflow(self) -> None:
        self._warnings.append(f"A line of the worker's output was over {LINE_LIMIT_MB} MB, and was skipped.")

    def _count(self, complete: bool) -> None:
        """Bring the session's steps and usage up to date."""
        used = self._tally.meter.reading(self._model, self._plan.launch.model, complete=complete)
        self._steps, self._usage = self._before.steps + self._tally.calls, self._before.usage.plus(used)
        self._progress.count(self._steps, self._usage)

    def _count_at_a_terminal(self) -> None:
        """Only the CLI's state tells what was used. If it tells of nothing, the CLI may have died before it wrote."""
        self._tally.meter.read_stored()
        used = self._tally.meter.reading(self._model, self._plan.launch.model, complete=True)
        used.partial |= used.input_tokens is None
        self._progress.count(self._steps, self._usage.plus(used))

    def _should_stop(self) -> bool:
        tally, moment = self._tally, time.monotonic()
        if moment > self._stored_tokens_due:
            self._stored_tokens_due = moment + _STORED_TOKENS_INTERVAL
            self._unpublished |= tally.meter.read_stored()
        if self._unpublished or (self._first_count_due and moment > self._first_count_due):
            self._first_count_due = None
            self._count(complete=False)
            self._unpublished = not self._progress.publish_soon()
        self._ending = self._ending or self._stop.check() or self._over_caps()
        if tally.failure or tally.finished:
            self._settled_at = self._settled_at or moment
            self._stopped = moment - self._settled_at > (_FAILURE_GRACE if tally.failure else _RESULT_GRACE)
        elif not self._ending:
            self._settled_at = None
            idle = 0 if tally.open_calls or tally.busy else moment - self._last_output
            stalled = self._guards.stalled(idle, tally.most_repeats)
            self._ending = stalled or self._guards.over_budget(self._steps, self._usage)
        self._stopped = self._stopped or bool(self._ending)
        return self._stopped

    def _over_caps(self) -> Ending | None:
        if self._caps.is_exceeded():
            return Ending("killed", Error("resources", self._caps.reason or ""))
        return None

    def _read_to_the_end(self, exit_code: int) -> None:
        for pipe in ("stdout", "stderr"):
            self._read(pipe, self._buffers[pipe].flush().decode(errors="replace"))
        if self._parse:
            self._parse_lines([""], "exit", exit_code)
        elif exit_code == 0 and not self._stopped:
            self._take([Finished()])

    def _how_it_ended(self, exit_code: int) -> Ending | None:
        tally = self._tally
        if self._ending:
            return self._ending
        failed = tally.failure
        if not failed and exit_code and not (self._stopped or tally.despite_exit_code):
            said = last_lines(self._stderr, 5)
            failed = failure(f"{self._plan.backend.name} exited with code {exit_code}. {said}".strip())
        if not failed and not tally.finished:
            failed = Failure("incomplete", f"The worker ended without a result. {last_lines(self._stderr, 5)}".strip())
        if failed:
            message = redact(failed.message.encode(errors="replace"), self.secrets).decode()
            error = Error(failed.kind, message, failed.retry_at)
            return Ending("limited" if failed.kind == "limit" else "worker_failed", error)
        if (tally.answer or "").lstrip("*#_ ").startswith("QUESTION:"):
            return Ending("needs_input")
        return None

    def _result(self, ending: Ending | None) -> WorkerResult:
        answer, error = self._tally.answer, ending.error if ending else None
        if answer:  # again, because a secret can arrive in pieces
            answer = redact(os.fsencode(answer), self.secrets).decode(errors="replace")
        for notice in map(unwrapped, self._tally.notices):
            if not (error and error.message in notice):  # as each retry's does
                self._warnings.append(one_line(notice, 300))
        return WorkerResult(ending, answer, self._warnings, self._stderr)
