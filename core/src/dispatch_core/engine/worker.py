"""One turn of the worker: start it, follow it, stop it when it must be stopped, and say how it ended."""

import os
import time

from dispatch_core.backends.contract import Stream
from dispatch_core.backends.events import Failure, Finished, Started, Text, WorkerEvent
from dispatch_core.backends.failures import failure, unwrapped
from dispatch_core.backends.registry import BrokenBackend
from dispatch_core.engine.backend_state import lay_out_state, sync_logins
from dispatch_core.engine.guards import Guards
from dispatch_core.engine.launching import Plan
from dispatch_core.engine.meter import Meter
from dispatch_core.engine.output import LINE_LIMIT_MB, LineBuffer, redact, secrets_in
from dispatch_core.engine.run import Ending, Run
from dispatch_core.engine.tally import Tally
from dispatch_core.sessions.record import Error, Usage
from dispatch_core.support.text import last_lines, one_line
from dispatch_core.system.process import Command, Pipe, run_contained, run_on_terminal

# How long a CLI gets to exit by itself, after its result and after a failure.
_RESULT_GRACE = 3.0
_FAILURE_GRACE = 1.0
_STDERR_KEPT = 16_000


class WorkerTurn:
    def __init__(self, run: Run, plan: Plan, guards: Guards) -> None:
        self._run = run
        self._plan = plan
        self._guards = guards
        directory = plan.turn.directory
        self._env = run.site.environment(directory, plan.launch.unset) | plan.launch.env
        run.secrets = secrets_in(self._env, plan.launch.secrets)
        self._buffers = {pipe: LineBuffer(run.secrets, self._note_overflow) for pipe in ("stdout", "stderr")}
        self._parse = plan.backend.parser(plan.turn) if plan.backend.implements("parse") else None
        if not plan.turn.resume:
            run.meta.conversation_usage = Usage()
        self._tally = Tally(
            Meter(plan.launch.billing, plan.launch.provider, run.meta.conversation_usage), self._started
        )
        self._steps_before = run.record.steps
        self._stderr = ""
        self._last_output = self._logins_synced = time.monotonic()
        self._settled_at: float | None = None
        self._unpublished = False
        self._stopped = False
        self._ending: Ending | None = None

    def perform(self) -> Ending | None:
        """Returns None if the worker finished with a result to judge."""
        run, plan = self._run, self._plan
        for warning in plan.launch.warnings:
            run.record.warn(warning)
        run.meta.logins = lay_out_state(plan)
        self._started(Started(plan.launch.conversation, plan.launch.model))
        if run.meta.logins:
            run.session.write_meta(run.meta)
        try:
            if plan.turn.interactive:
                run_on_terminal(self._command(), lambda: bool(self._tend()))
                run.record.usage = run.meta.usage.plus(Usage(partial=True))
                return run.stop_requested()
            exit_code = run_contained(self._command(), self._receive, self._should_stop)
        finally:
            sync_logins(plan.turn.state, run.meta.logins, last_time=True)
        self._read_to_the_end(exit_code)
        ending = self._how_it_ended(exit_code)
        self._update_record(complete=self._tally.finished)
        self._keep_words(ending.error if ending else None)
        return ending

    def _command(self) -> Command:
        plan = self._plan
        plan.turn.directory.mkdir(parents=True, exist_ok=True)
        command = Command(
            argv=plan.launch.argv, env=self._env, cwd=plan.turn.directory, stdin=plan.launch.stdin.encode()
        )
        not_lent = set(plan.needs.logins) - {loan.file for loan in self._run.meta.logins.values()}
        writable = [plan.turn.state, plan.turn.cache, *plan.needs.writable, *not_lent]
        return self._run.site.confined(command, may_edit=not self._run.spec.read_only, also_writable=writable)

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
        parse = self._parse
        assert parse
        events: list[WorkerEvent] = []
        try:
            for line in lines:
                if found := parse(line, stream, exit_code):
                    events += found
            if stream == "exit" and self._stopped:
                events = [event for event in events if not isinstance(event, Failure | Finished)]
            self._take(events)
        except Exception as error:
            message = str(BrokenBackend(self._plan.backend.name, "dispatch_parse", error))
            self._ending = self._ending or Ending("worker_failed", Error("crash", message))

    def _take(self, events: list[WorkerEvent]) -> None:
        if events:
            self._tally.take(events)
            self._run.record.step = self._run.journal.extend(events) or self._run.record.step
            self._unpublished = True

    def _started(self, event: Started) -> None:
        run = self._run
        run.record.model = event.model or run.record.model
        if self._plan.backend.about.resumes and event.conversation not in (None, "", run.meta.conversation):
            run.meta.conversation = event.conversation
            run.session.write_meta(run.meta)

    def _note_overflow(self) -> None:
        self._run.record.warn(f"A line of the worker's output was over {LINE_LIMIT_MB} MB, and was skipped.")

    def _update_record(self, complete: bool) -> None:
        run = self._run
        run.record.steps = self._steps_before + self._tally.calls
        used = self._tally.meter.reading(run.record.model, self._plan.launch.model, complete=complete)
        run.record.usage = run.meta.usage.plus(used)

    def _tend(self) -> Ending | None:
        """What is due every moment, headless or not. Returns a request to stop."""
        if time.monotonic() - self._logins_synced > 1:
            sync_logins(self._plan.turn.state, self._run.meta.logins)
            self._logins_synced = time.monotonic()
        return self._run.stop_requested()

    def _should_stop(self) -> bool:
        run, tally, moment = self._run, self._tally, time.monotonic()
        if self._unpublished:
            self._update_record(complete=False)
            self._unpublished = not run.publish_soon()
        self._ending = self._ending or self._tend()
        if tally.failure or tally.finished:
            self._settled_at = self._settled_at or moment
            self._stopped = moment - self._settled_at > (_FAILURE_GRACE if tally.failure else _RESULT_GRACE)
        else:
            self._settled_at = None
            idle = 0 if tally.open_calls or tally.busy else moment - self._last_output
            self._ending = self._ending or self._guards.while_working(run.record, idle, tally.most_repeats)
        self._stopped = self._stopped or bool(self._ending)
        return self._stopped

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
            message = redact(failed.message.encode(errors="replace"), self._run.secrets).decode()
            return Ending(
                "limited" if failed.kind == "limit" else "worker_failed", Error(failed.kind, message, failed.retry_at)
            )
        return Ending("needs_input") if (tally.answer or "").lstrip("*#_ ").startswith("QUESTION:") else None

    def _keep_words(self, error: Error | None) -> None:
        run, answer = self._run, self._tally.answer
        # Again, because a secret can arrive in pieces.
        run.record.answer = redact(os.fsencode(answer), run.secrets).decode(errors="replace") if answer else None
        for notice in map(unwrapped, self._tally.notices):
            if not (error and error.message in notice):  # as each retry's does
                run.record.warn(one_line(notice, 300))
        if self._stderr:
            run.session.write_text("stderr.log", self._stderr)
