"""Offering one task to several workers in turn, until one settles it."""

import hashlib
from datetime import datetime

from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.briefing.prompts import paragraphs, prompt, quoted
from dispatch_flows.ranking.cooling import cooling_until
from dispatch_flows.ranking.profiles import profile
from dispatch_flows.ranking.traits import HANDED_OVER
from dispatch_flows.running.control import Control
from dispatch_flows.running.sessions import CHANGED_BY_THE_USER
from dispatch_flows.running.verdict import worker_of
from dispatch_flows.steps.endings import failed_check, is_unfinished, needs_another_worker, work_is_at_fault
from dispatch_flows.steps.tasks import given_to

_MOST_WAITS = 20
_MOST_CONTINUATIONS = 25


class Router:
    """Starts the first worker. When a session ends, it waits out a limit, continues it, hands over or returns."""

    def __init__(
        self,
        task: api.Task,
        workers: list[str],
        control: Control,
        *,
        role: str = "executor",
        wait_for_reset: bool = False,
        until_done: bool = False,
    ) -> None:
        if until_done:
            task = replace(task, context=paragraphs(task.context, prompt("until-done")))
        self.latest: api.Record | None = None  # the last verdict
        self._task = task
        self._untried = list(workers)
        self._control = control
        self._role = role
        self._waits_left = _MOST_WAITS if wait_for_reset else 0
        self._continuations_left = _MOST_CONTINUATIONS if until_done else 0
        self._patches_seen: set[str] = set()

    def run(self) -> api.Record:
        """Return the verdict of the session that settles the task, or of the last that tried."""
        names = list(self._untried)
        worker = self._next_worker()
        if not worker:
            raise self._all_limited(names)
        return self._until_settled(self._start(worker, self._task))

    def refuse_if_all_limited(self) -> None:
        """Raise `Stopped` if no worker could start, so that a flow does not first pay for another step."""
        if not self._waits_left and all(map(self._limited_until, self._untried)):
            raise self._all_limited(self._untried)

    def adopt(self, session_id: str) -> api.Record:
        """Do as `run` does, but go on from a session that was started earlier."""
        record = self._control.adopt(session_id)
        if (worker := worker_of(record)) in self._untried:
            self._untried.remove(worker)
        return self._until_settled(record)

    def follow_up(self, message: str) -> api.Record:
        """Give the latest session another turn. Whoever takes over from it is told the message too."""
        assert self.latest
        self._stop_if_the_user_changed(self.latest)
        return self._until_settled(self._control.resume(self.latest.id, message), message)

    def _until_settled(self, started: api.Record, message: str = "") -> api.Record:
        while True:
            record = self.latest = self._control.wait(started.id)
            if record.outcome == "limited" and self._waits_left:
                self._wait_for_reset(worker_of(record))
                started = self._continue_after_reset(record, message)
            elif self._continuations_left and is_unfinished(record) and self._made_progress(record):
                self._continuations_left -= 1
                started = self._control.resume(record.id, paragraphs(prompt("continue"), failed_check(record)))
            elif needs_another_worker(record) and (worker := self._next_worker()):
                started = self._hand_over(record, worker, message)
            else:
                return record

    def _start(self, worker: str, task: api.Task) -> api.Record:
        return self._control.start(given_to(worker, task), self._role)

    def _stop_if_the_user_changed(self, record: api.Record) -> None:
        if self._control.has_changed_since(record):
            raise api.Stopped(CHANGED_BY_THE_USER)

    # Limits

    def _next_worker(self) -> str | None:
        """Take the next worker that is not at its limit, or wait for the next one's reset."""
        while self._untried:
            name = self._untried.pop(0)
            if self._waits_left:
                self._wait_for_reset(name)
                return name
            reset = self._limited_until(name)
            if not reset:
                return name
            self._control.note(f"{name} is limited until {command.local_time(reset)}, so it was passed over.")
        return None

    def _limited_until(self, name: str) -> datetime | None:
        return self._control.remember("a limit", datetime | None, lambda: cooling_until(profile(name, self._task)))

    def _all_limited(self, names: list[str]) -> api.Stopped:
        soonest = min(filter(None, map(self._limited_until, names)), default=None)
        error = api.Error("limited", "Every worker is at its limit. --wait-for-reset waits.", soonest)
        return api.Stopped(error, "limited")

    def _wait_for_reset(self, name: str) -> None:
        self._waits_left -= 1
        if reset := self._limited_until(name):
            self._control.note(f"{name} is limited. Waiting until {command.local_time(reset)}.")
            self._control.sleep_until(reset.timestamp())

    def _continue_after_reset(self, record: api.Record, message: str) -> api.Record:
        self._stop_if_the_user_changed(record)
        if self._control.remember("whether the session is kept", bool, lambda: bool(api.session_if_kept(record.id))):
            return self._control.resume(record.id, paragraphs(prompt("continue"), message))
        # It had no work to keep it from being pruned during the wait.
        return self._start(worker_of(record), replace(self._task, context=paragraphs(self._task.context, message)))

    # Continuing and handing over

    def _made_progress(self, record: api.Record) -> bool:
        """Say whether the files are as they have never been. Going back and forth is no progress."""
        if not record.files:
            return False
        digest = self._control.remember("the patch", str, lambda: _digest_of_patch(record.id))
        if digest in self._patches_seen:
            self._control.note(f"{worker_of(record)} made no further progress, so it was not continued.")
            return False
        self._patches_seen.add(digest)
        return True

    def _hand_over(self, record: api.Record, worker: str, message: str) -> api.Record:
        """Start the next worker on the files as the last one left them, with a summary of what happened."""
        self._stop_if_the_user_changed(record)  # the next worker may have been waited for
        self._control.refuse_if_stopped()  # before a hand-over in place undoes any edits
        self._control.note(f"{worker_of(record)} ended as {record.outcome}, so {worker} takes over.")

        files = command.name_some([command.one_line(file.path) for file in record.files], 30)
        state = f"The files hold its work so far, in: {files}. Keep what is right." if files else "It changed nothing."
        if record.rejection:
            self._task = replace(self._task, builds_on=record.id)
        if not record.in_place:
            # The patch stays measured from the first base, so that an earlier worker's edits to the checks still show.
            base, start = record.base or self._task.base, record.commit or self._task.start
            self._task = replace(self._task, base=base, start=start)
        elif record.files:  # in place, a session can only be measured from the files as they are
            self._control.remember("the undone session", str, lambda: _undo_in_place(record.id))
            state = f"Its edits, which were in {files}, have been undone."

        if work_is_at_fault(record) or record.outcome in ("no_change", "timed_out"):  # so the task is a hard one
            self._task = replace(self._task, tags=self._task.tags | {HANDED_OVER: "yes"})

        reason = record.error.message if record.error else f"{record.outcome} {command.name_some(record.flagged)}"
        summary = prompt(
            "handover",
            reason=command.one_line(reason, 300),
            state=state,
            answer=quoted(record.answer),
            failure=failed_check(record),
        )
        return self._start(worker, replace(self._task, context=paragraphs(self._task.context, summary, message)))


def _undo_in_place(session_id: str) -> str:
    """Undo the worker's edits, or stop the flow. Files left behind would pass for the user's in the next verdict."""
    try:
        return api.rewind(session_id).id
    except api.Conflict as conflict:
        names = command.name_some([command.one_line(path) for path in conflict.paths])
        message = f"No other worker took over, since undoing {names} could cost edits of yours."
        raise api.Stopped(
            api.Error("incomplete", f"{message} See `dispatch rewind {session_id}`."), "worker_failed"
        ) from None


def _digest_of_patch(session_id: str) -> str:
    patch = api.diff(session_id)
    if not patch:
        return ""
    with patch.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
