"""Starts each task as soon as it may. A thread waits on each task; only this one decides."""

import queue
import threading
import time
from contextlib import suppress

from dispatch_core import api
from dispatch_flows.plans.file.plan import PlanTask
from dispatch_flows.plans.reporting.estimates import estimates, weights
from dispatch_flows.plans.reporting.text import approve_command
from dispatch_flows.plans.running.attempts import Attempts
from dispatch_flows.plans.running.ready import ReadyTasks
from dispatch_flows.plans.running.slots import Slots
from dispatch_flows.plans.running.takeover import OpenTasks
from dispatch_flows.plans.state.outcomes import was_resumed, way_on
from dispatch_flows.plans.state.run_state import RunState
from dispatch_flows.plans.state.sessions import release_sessions
from dispatch_flows.running.control import Control

_TICK = 0.1
_LOOKS_A_SECOND = 100  # at the sessions that the user may resume


class Scheduler:
    def __init__(self, run: RunState, attempts: Attempts, slots: Slots, control: Control, jobs: int) -> None:
        self._run, self._attempts, self._slots, self._control, self._jobs = run, attempts, slots, control, jobs
        self._estimates = estimates(run.plan)
        self._ready = ReadyTasks(run.plan, weights(self._estimates), slots)
        self._resumable: list[PlanTask] = []  # stopped short, and the user may resume their sessions
        self._next_look = 0.0
        self._announced: set[str] = set()  # the tasks that wait for approval
        self._running = 0
        self._threads: list[threading.Thread] = []
        self._ended: queue.SimpleQueue[PlanTask | BaseException] = queue.SimpleQueue()

    def run(self, open_tasks: OpenTasks, wait_for_answers: bool) -> None:
        self._ready.add(open_tasks.to_start)
        self._resumable += open_tasks.asking
        for task, record in open_tasks.to_adopt:
            self._adopt(task, record)
        while True:
            if goes_on := not self._control.stopped:
                self._adopt_resumed()
                self._start_ready()
                self._announce_approvals()
            if not (self._running or (goes_on and wait_for_answers and self._waits_for_a_person())):
                break
            with suppress(queue.Empty):
                self._collect(self._ended.get(timeout=_TICK))
        for thread in self._threads:
            thread.join()

    def _start_ready(self) -> None:
        while True:
            self._ready.add(self._run.newly_approved())
            if self._running >= self._jobs or not (task := self._ready.take()):
                return
            if self._attempts.begin(task, self._estimates[task.group.name].tokens).state == "running":
                self._spawn(task)
            else:
                self._act_on_end(task)

    def _announce_approvals(self) -> None:
        for name in self._run.progress.awaited.keys() - self._announced:
            self._announced.add(name)
            self._control.note(f"{name} waits for your approval: {approve_command(self._run.plan.id, name)}")

    def _adopt(self, task: PlanTask, record: api.Record | None) -> None:
        """Wait on a task that is under way already. It takes a slot whatever the limits."""
        backend = record.backend if record else self._run.plan.backend(task.group)
        self._slots.hold(task.name, [backend] if backend else [])
        self._spawn(task, record)

    def _spawn(self, task: PlanTask, adopted: api.Record | None = None) -> None:
        attempt = self._run.attempts[task.name]

        def work() -> None:
            try:
                self._attempts.carry_out(task, attempt, adopted)
                spent = attempt.spent_sessions
                self._ended.put(task)  # first, as the next task need not wait for the clearing up
                release_sessions(spent)
            except BaseException as error:
                self._ended.put(error)

        thread = threading.Thread(target=work, daemon=True)
        self._running += 1
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()

    def _collect(self, task: PlanTask | BaseException) -> None:
        if isinstance(task, BaseException):
            raise task  # the sessions go on, and the next run adopts them
        self._running -= 1
        self._act_on_end(task)

    def _act_on_end(self, task: PlanTask) -> None:
        self._slots.release(task.name)
        attempt = self._run.attempts[task.name]
        if attempt.state == "passed":
            self._ready.add(self._run.advance(task))
        elif attempt.session and not attempt.cluster:
            self._resumable.append(task)
            if attempt.state == "needs_input" and attempt.error:
                answer = f'dispatch resume {attempt.session} "ANSWER"'
                self._control.note(f"{task.name} asks: {attempt.error.message} ({answer})")

    def _adopt_resumed(self) -> None:
        if time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + len(self._resumable) / _LOOKS_A_SECOND
        tasks, self._resumable = self._resumable, []
        for task in tasks:
            attempt = self._run.attempts[task.name]
            record = api.session_if_kept(attempt.session)
            if record and was_resumed(attempt, record) and (not task.spec.is_flow or way_on(attempt, record)):
                self._adopt(task, record)
            elif record and not record.discarded:
                self._resumable.append(task)

    def _waits_for_a_person(self) -> bool:
        if self._run.progress.awaited:
            return True
        return any(self._run.attempts[task.name].state == "needs_input" for task in self._resumable)
