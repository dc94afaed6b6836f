"""Giving each task to each worker, several at a time and under one budget, and judging what they leave."""

import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.bench.examining import passed
from dispatch_flows.bench.results import BenchAttempt
from dispatch_flows.bench.tasks import BenchTask, time_limit
from dispatch_flows.ranking import marks
from dispatch_flows.steps.tasks import given_to

_POLL = 0.2
_MOST_FAULTS = 3  # of one worker in a row, after which it gets no more tasks
_MOST_NAMED = 10
_CONTEXT = (
    "The task below is a short description of a change to make. Tests that you cannot see will judge the result, "
    "along with those that pass now. Nobody can answer questions, so settle any doubt by the project's conventions."
)
_CONTINUE = "You were interrupted. Check what you have done so far, and finish the task."


def for_worker(name: str, task: api.Task, budget: float | None) -> api.Task:
    """Make the task for one of a bench's sessions, but for its prompt and base."""
    return replace(
        given_to(name, task),
        context=_CONTEXT,
        sealed=True,
        network="filtered",
        # The hidden tests replace the checks, and the change may well outdate some.
        allow_check_edits=True,
        allow_old_failures=True,
        max_cost=None,
        budget=budget,
    )


def spending(job: api.CompositeJob) -> dict[str, float]:
    """Return what each of the job's sessions has cost in the turns that have ended."""
    query = "SELECT session, sum(cost_usd) FROM turns WHERE json_extract(tags, ?) = ? GROUP BY session"
    return {
        session: cost for session, cost in api.query_history(query, (f"$.{job.prefix}", job.id)) if cost is not None
    }


class Runner:
    """Makes the attempts that a job still lacks. One that says nothing of its worker is left for a resume."""

    def __init__(
        self, job: api.CompositeJob, journal: api.Journal[BenchAttempt], suite: api.Suite, budget: float | None
    ) -> None:
        self._job = job
        self._journal = journal
        self._suite = suite
        self._budget = budget
        self._costs = spending(job)
        self._earlier = {one.tags.get("step"): one for one in reversed(job.sessions()) if not one.discarded}
        self._faults: Counter[str] = Counter()
        self._unfinished: api.Stopped | None = None  # why an attempt was left
        self._has_crashed = threading.Event()

    def run(self, tasks: Sequence[BenchTask], workers: Sequence[str], jobs: int) -> None:
        """Go task by task, so that an early end leaves the workers comparable. Raises `Stopped` if any is left."""
        done = {(attempt.commit, attempt.worker) for attempt in self._journal.read()[0]}
        todo = [(task, worker) for task in tasks for worker in workers if (task.commit, worker) not in done]
        with ThreadPoolExecutor(jobs) as pool:
            try:
                for attempt in [pool.submit(self._attempt, task, worker) for task, worker in todo]:
                    attempt.result()
            except BaseException:
                self._has_crashed.set()
                raise
        if self._unfinished:
            raise self._stop() or self._unfinished

    def _attempt(self, task: BenchTask, worker: str) -> None:
        try:
            record = self._finished_session(task, worker)
            if record and _is_cut_short(record):
                self._note_fault(task, worker, record)
            elif record:
                self._faults[worker] = 0
                self._judge(task, worker, record)
        except api.Stopped as stop:
            self._unfinished = stop

    def _finished_session(self, task: BenchTask, worker: str) -> api.Record | None:
        """Start the attempt's session, or go on with the one that an earlier run left, and return its verdict."""
        step = f"{task.commit[:12]} {worker}"
        record = self._earlier.get(step)
        record = record and api.session_if_kept(record.id)
        if record and record.outcome and not _is_cut_short(record):
            return record
        if not record or record.outcome:
            if stop := self._stop():
                raise stop
            if self._faults[worker] >= _MOST_FAULTS:
                return None
        if not record:
            own = replace(self._suite.task, prompt=task.prompt, title=task.subject, base=task.parent)
            record = api.start(for_worker(worker, replace(own, tags=own.tags | {"step": step}), self._budget_left()))
        elif record.outcome:
            record = api.resume(record.id, _CONTINUE, api.FollowUp(budget=self._budget_left()))
        self._job.publish(api.Step(record.id, task.commit[:8], worker))
        return self._wait(record)

    def _wait(self, record: api.Record) -> api.Record:
        while not record.outcome:
            with suppress(api.StillRunning):
                api.wait(record.id, _POLL)
            record = api.show(record.id)
            self._costs[record.id] = record.usage.cost_usd or 0
            stop = None if record.outcome else self._stop()
            if stop and not (stop.error.kind == "budget" and record.state == "verifying"):  # which costs nothing
                record = api.kill(record.id, kind=stop.error.kind, message=stop.error.message)
        return record

    def _note_fault(self, task: BenchTask, worker: str, record: api.Record) -> None:
        assert record.outcome
        error = record.error or api.Error("crash", record.outcome)
        self._faults[worker] += _MOST_FAULTS if record.outcome == "limited" or error.kind == "auth" else 1
        self._unfinished = api.Stopped(replace(error, message=f"{worker}: {error.message}"), record.outcome)
        self._job.publish(f"{task.commit[:8]} {worker}: not counted, as it ended as {record.outcome}. {error.message}")

    def _judge(self, task: BenchTask, worker: str, record: api.Record) -> None:
        failed = self._failed_checks(task, record.commit) if record.files and record.commit else task.proof
        [(seconds,)] = api.query_history("SELECT sum(seconds) FROM turns WHERE session = ?", (record.id,)) or [(0,)]
        attempt = BenchAttempt(
            commit=task.commit,
            subject=task.subject,
            worker=worker,
            session=record.id,
            outcome=record.outcome,
            solved=not failed,
            failed=failed[:_MOST_NAMED],
            billing=record.usage.billing or "metered",
            cost_usd=record.usage.cost_usd,
            seconds=seconds or record.seconds,
        )
        marks.mark(record.id, attempt.solved)
        self._journal.add(attempt, durable=True)
        with suppress(api.DispatchError):  # the user has resumed it
            api.discard(record.id)
        verdict = f"not solved, {command.name_some(failed, 1)} did not pass" if failed else "solved"
        self._job.publish(f"{task.commit[:8]} {worker}: {verdict}")

    def _failed_checks(self, task: BenchTask, work: str) -> list[str]:
        """Run the commit's checks on the worker's code. Where only older tests fail, they get a second chance."""
        judged, failed = self._suite.with_checks(work, task.commit), set(task.required)
        for _ in range(2):
            failed -= passed(self._suite.run(judged, time_limit(task.seconds), lambda: self._job.pause(0)))
            if not failed or failed.intersection(task.proof):
                break
        return sorted(failed, key=lambda name: (name not in task.proof, name))

    def _budget_left(self) -> float | None:
        return None if self._budget is None else max(0, self._budget - sum(self._costs.copy().values()))

    def _stop(self) -> api.Stopped | None:
        """Return why no worker may go on, if that is so."""
        if self._job.folder.stop_request.exists() or self._has_crashed.is_set():
            return api.Stopped(api.Error("user", "Stopped by the user."))
        if self._budget_left() == 0 and any(self._costs.copy().values()):
            remedy = f"`dispatch resume {self._job.id} --max-cost USD` sets a higher total."
            return api.Stopped(api.Error("budget", f"It has spent the --max-cost of ${self._budget:g}. {remedy}"))
        return None


def _is_cut_short(record: api.Record) -> bool:
    """Say whether something other than the task ended the session: a limit, a crash, the budget or the user."""
    if record.outcome == "killed":
        return not (record.error and record.error.kind == "loop")
    return record.outcome in ("limited", "worker_failed", "lost")
