"""Starts a flow's sessions and waits for them, under one budget and one way to cancel."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from dispatch_core import api
from dispatch_core.api import Step, Stopped
from dispatch_flows.briefing.prompts import paragraphs, prompt
from dispatch_flows.running.sessions import has_changed_since
from dispatch_flows.running.step_log import StepLog
from dispatch_flows.running.verdict import Verdict, total_usage, worker_of

T = TypeVar("T")

BY_THE_USER = api.Error("user", "Stopped by the user.")
_POLL = 0.1


class Control:
    """Give each thread its own, made with `within`. Any thread may call `cancel`.

    `before_start` may block, to wait for a free slot. `stop_file` lets another process cancel. `log` makes the flow
    resumable, and `try_again` names the failure that a resumed flow gives its last sessions another turn for.
    """

    def __init__(
        self,
        max_cost: float | None = None,
        *,
        before_start: Callable[[api.Task], None] | None = None,
        on_session: Callable[[Step], None] | None = None,
        on_note: Callable[[str], None] | None = None,
        tags: dict[str, str] | None = None,
        stop_file: Path | None = None,
        log: StepLog | None = None,
        try_again: api.Outcome | None = None,
    ) -> None:
        self.max_cost = max_cost
        self.tags = tags or {}
        self.notes: list[str] = []
        self._before_start = before_start
        self._on_session = on_session
        self._on_note = on_note
        self._stop_file = stop_file
        self._log = log or StepLog()
        self._try_again = try_again
        self._cancelled: api.Error | None = None
        self._spent = 0.0
        self._steps: dict[str, Step] = {}  # by session, those of its parts included
        self._own: dict[str, api.Record] = {}  # the sessions that it looks after itself, as last seen
        self._left_open: set[str] = set()  # those whose end an earlier run of the flow did not act on
        self._chain = [self]  # and then every control that this one is within
        self._counting = threading.Lock()

    def within(
        self,
        max_cost: float | None = None,
        *,
        before_start: Callable[[api.Task], None] | None = None,
        on_session: Callable[[Step], None] | None = None,
        on_note: Callable[[str], None] | None = None,
        tags: dict[str, str] | None = None,
        stop_file: Path | None = None,
        log: StepLog | None = None,
    ) -> Control:
        """Make the control for a part of this flow, bound by this budget as well as its own. Outer tags win."""
        part = Control(
            max_cost,
            before_start=before_start,
            on_session=on_session,
            on_note=on_note,
            tags=(tags or {}) | self.tags,
            stop_file=stop_file,
            log=log or self._log,
            try_again=self._try_again,
        )
        part._chain += self._chain
        part._counting = self._counting
        return part

    # Stopping

    def cancel(self, kind: str = BY_THE_USER.kind, message: str = BY_THE_USER.message) -> None:
        self._cancelled = api.Error(kind, message)

    @property
    def stopped(self) -> api.Error | None:
        """Why nothing more may start. A cancel at any level comes before a budget."""
        if self._log.is_replaying:  # these steps were taken long ago
            return None
        for control in self._chain:
            if control._cancelled:
                return control._cancelled
            if control._stop_file and control._stop_file.exists():
                return BY_THE_USER
        for control in self._chain:
            if control.max_cost is not None and control._spent > control.max_cost:
                message = f"The flow spent ${control._spent:.4f}, past the --max-cost of ${control.max_cost:g}."
                return api.Error("budget", message)
        return None

    def refuse_if_stopped(self) -> None:
        if error := self.stopped:
            raise Stopped(error)

    def kill(self, session_ids: Collection[str], error: api.Error) -> None:
        """Stop these sessions all at once, as each may take its time to end."""
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(len(session_ids) or 1) as threads:
            for record in threads.map(lambda name: api.kill(name, kind=error.kind, message=error.message), session_ids):
                self.count(record)

    # The flow's account

    @property
    def steps(self) -> list[Step]:
        return list(self._steps.values())

    @property
    def usage(self) -> api.Usage:
        return total_usage(self.steps)

    def accounted(self, verdict: Verdict) -> Verdict:
        """Add the flow's id, its sessions and what they used to a verdict."""
        flow, kind = self.tags["flow"], self.tags["flow_kind"]
        return replace(verdict, flow=flow, kind=kind, sessions=self.steps, total=self.usage)

    def note(self, text: str) -> None:
        for control in self._chain:
            control.notes.append(text)
            if control._on_note:
                control._on_note(text)

    def remember(self, name: str, shape: Any, find_out: Callable[[], T]) -> T:
        """Find out a fact that the flow's next step rests on. A resumed flow gets the answer that it got before."""
        return self._log.remember(name, shape, find_out)

    def has_changed_since(self, earlier: api.Record) -> bool:
        """Say whether the user has resumed, rewound or discarded the session since this record of it."""
        return self.remember("whether the user changed the session", bool, lambda: has_changed_since(earlier))

    # Taking steps

    def bounded(self, task: api.Task) -> api.Task:
        """Give the task what is left of the budget. It holds if this process dies, but not on a later resume."""
        return replace(task, max_cost=None, budget=self._budget_left(task.max_cost))

    def start(self, task: api.Task, role: str) -> api.Record:
        """Start a session, and return at once."""
        self._wait_until_allowed(task)
        was_begun = self._log.is_replaying
        mark = self._log.begin_step(f"start the {role}", str, api.new_id)

        def start_once() -> api.Record:
            if was_begun and (found := api.sessions(tags={"step": mark}, limit=1)):
                return found[0]
            tags = task.tags | self.tags | {"role": role, "worker": task.worker or "none", "step": mark}
            return api.start(
                replace(self.bounded(task), tags=tags, context=paragraphs(task.context, self._corrections()))
            )

        return self._track(self.remember("the session", api.Record, start_once), was_begun)

    def _corrections(self) -> str:
        """Repeat what the user told its earlier sessions, which holds for whoever comes next."""
        texts = []
        for session_id in self._own:
            with suppress(api.DispatchError):  # pruned
                texts += api.read_log(session_id, "corrections").text.split("\n\n")
        told = paragraphs(*dict.fromkeys(texts))
        return prompt("corrections", corrections=told) if told else ""

    def start_together(self, tasks: Sequence[api.Task], role: str) -> list[str]:
        """Start sessions and return their ids. A stop part-way gives those that did start, which `wait` then ends."""
        sessions = [self.start(tasks[0], role).id]
        with suppress(Stopped):
            for task in tasks[1:]:
                sessions.append(self.start(task, role).id)
        return sessions

    def resume(self, session_id: str, message: str) -> api.Record:
        """Give one of its sessions another turn, and return at once."""
        self._wait_until_allowed(api.Task(self._steps[session_id].worker, message))
        was_begun = self._log.is_replaying
        turns_before = self._log.begin_step("resume a session", int, lambda: api.show(session_id).turns)

        def resume_once() -> api.Record:
            if was_begun and (current := api.show(session_id)).turns > turns_before:
                return current
            return self._give_a_turn(session_id, message)

        return self._track(self.remember("the session", api.Record, resume_once), was_begun)

    def adopt(self, session_id: str) -> api.Record:
        """Look after a session that was started elsewhere."""
        return self._track(self.remember("the adopted session", api.Record, lambda: api.show(session_id)))

    def count_earlier_sessions(self) -> list[api.Record]:
        """Take into the account the sessions that this flow ran before it was started anew, and return them."""

        def ended_sessions() -> list[api.Record]:
            records = api.sessions(tags={"flow": self.tags["flow"]}, limit=None)
            return sorted((record for record in records if record.outcome), key=lambda record: record.id)

        return [self._track(record) for record in self.remember("earlier sessions", list[api.Record], ended_sessions)]

    def run(self, task: api.Task, role: str) -> api.Record:
        """Start a session and return its verdict."""
        return self.wait(self.start(task, role).id)

    # Waiting

    def _wait_until_allowed(self, task: api.Task) -> None:
        for control in self._chain:
            if control._before_start:
                control._before_start(task)
        self.refuse_if_stopped()

    def wait(self, *session_ids: str) -> api.Record:
        """Return the verdict of whichever of these ends first. Meanwhile all of its sessions are kept in bounds."""
        record = self.remember("a verdict", api.Record, lambda: self._first_to_end(session_ids))
        self._left_open.discard(record.id)
        return self.count(record)

    def as_they_end(self, session_ids: Collection[str]) -> Iterator[api.Record]:
        """Yield each verdict at once, before its session could be pruned."""
        running = list(session_ids)
        while running:
            record = self.wait(*running)
            running.remove(record.id)
            yield record

    def sleep_until(self, moment: float) -> None:
        """Sleep by the wall clock, which goes on while a laptop sleeps."""
        while time.time() < moment and not self._log.is_replaying:
            self._look_at()
            self.refuse_if_stopped()
            time.sleep(_POLL)

    def _first_to_end(self, session_ids: Sequence[str]) -> api.Record:
        self._continue_interrupted()
        while True:
            records = self._look_at(*session_ids)
            if finished := [record for record in records if record.finished_at and record.id in session_ids]:
                first = min(finished, key=lambda record: record.finished_at or record.started_at)
                return self._with_the_flows_budget(first)
            if error := self.stopped:
                # Verify costs nothing, so work that is paid for still gets its verdict.
                spared = ("finished", "verifying") if error.kind == "budget" else ("finished",)
                self.kill([record.id for record in records if record.state not in spared], error)
            with suppress(api.StillRunning):
                api.wait(session_ids[0], timeout=_POLL)

    def _continue_interrupted(self) -> None:
        """Give another turn to each session that was cut short along with an earlier run of the flow."""
        left_open, self._left_open = self._left_open, set()
        if not left_open:
            return
        for record in self._look_at(*left_open):
            if record.id in left_open and self._was_interrupted(record) and not self.stopped:
                try:
                    self._track(self._give_a_turn(record.id, prompt("continue")))
                except api.DispatchError as error:
                    self.note(f"Session {record.id} could not be continued. {error}")

    def _was_interrupted(self, record: api.Record) -> bool:
        if record.discarded or not record.outcome:
            return False
        if record.outcome == "killed":
            return bool(record.error and record.error.kind in ("user", "budget"))
        return record.outcome in ("lost", self._try_again)

    def _give_a_turn(self, session_id: str, message: str) -> api.Record:
        return api.resume(session_id, message, api.FollowUp(budget=self._budget_left()))

    def _look_at(self, *session_ids: str) -> list[api.Record]:
        """Read these sessions and every one of its own that still runs, and count their costs."""
        running = [name for name, record in self._own.items() if not record.outcome]
        return [self.count(self._current(name)) for name in {*session_ids, *running}]

    def _current(self, session_id: str) -> api.Record:
        """Read a session. One that was pruned while the flow was down counts as lost."""
        if session_id not in self._own:
            return api.show(session_id)
        if record := api.session_if_kept(session_id):
            return record
        error = api.Error("lost", "The session was removed before the flow had read its verdict.")
        return replace(
            self._own[session_id], state="finished", outcome="lost", error=error, finished_at=datetime.now(UTC)
        )

    # Counting the cost

    def _with_the_flows_budget(self, record: api.Record) -> api.Record:
        """Name the flow's budget in the error. A session knows only its share, which the user never gave."""
        if record.error and record.error.kind == "budget" and (stop := self.stopped) and stop.kind == "budget":
            return replace(record, error=stop)
        return record

    def _budget_left(self, own_limit: float | None = None) -> float | None:
        limits = [max(0, control.max_cost - control._spent) for control in self._chain if control.max_cost is not None]
        if own_limit is not None:
            limits.append(own_limit)
        return min(limits, default=None)

    def _track(self, record: api.Record, is_from_an_earlier_run: bool = False) -> api.Record:
        """Take a session that has just got a turn into the account, and announce it."""
        # A session that another part of the flow ran before keeps its step, or its cost would count twice.
        step = self._chain[-1]._steps.get(record.id)
        step = step or Step(record.id, record.tags.get("role", "executor"), worker_of(record))
        self._own[record.id] = record
        if is_from_an_earlier_run:
            self._left_open.add(record.id)
        with self._counting:
            for control in self._chain:
                if record.id not in control._steps:
                    control._steps[record.id] = step
                    control._spent += step.usage.cost_usd or 0
        self.count(record)
        for control in self._chain:
            if control._on_session:
                control._on_session(step)
        return record

    def count(self, record: api.Record) -> api.Record:
        """Bring the step of one of its own sessions up to date with the record."""
        if record.id not in self._own:
            return record
        self._own[record.id] = record
        step = self._steps[record.id]
        with self._counting:
            for control in self._chain:
                control._spent += (record.usage.cost_usd or 0) - (step.usage.cost_usd or 0)
            if record.outcome and not step.outcome:
                step.seconds += record.seconds
            step.outcome, step.usage = record.outcome, record.usage
        return record
