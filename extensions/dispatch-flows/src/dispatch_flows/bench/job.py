"""A bench as a kind of job."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.bench import results
from dispatch_flows.bench.results import BenchAttempt, BenchReport
from dispatch_flows.bench.tasks import BenchTask
from dispatch_flows.bench.text import report_text
from dispatch_flows.ranking import marks
from dispatch_flows.settings import AUTO, settings

MOST_TASKS, MOST_JOBS = 1000, 64


class Request(Struct, kw_only=True):
    task: dict[str, Any]  # an `api.Task`, whose `base` is the commit to mine back from
    workers: list[str]
    tasks: Annotated[int, Meta(ge=1, le=MOST_TASKS)]
    jobs: Annotated[int, Meta(ge=1, le=MOST_JOBS)]
    max_cost: Annotated[float, Meta(ge=0)] | None
    refresh: bool = False


def start_bench(
    task: api.Task, workers: Sequence[str] = (), *, tasks: int = 20, jobs: int = 2, refresh: bool = False
) -> api.Record:
    """Start a bench of these workers, or of the pool, and return at once. Follow it with `dispatch_core.api.wait`.

    `task` gives the folder, the verify commands and the limits; its prompt is not used. `max_cost` covers all sessions.
    """
    suite = api.Suite(task)
    names, budget = checked_workers(workers, suite.task), budget_of(task)
    fixed = replace(suite.task, base=suite.repository.commit_named(task.base or "HEAD"))
    fields = {"workers": names, "tasks": tasks, "jobs": jobs, "max_cost": budget, "refresh": refresh}
    request = api.convert({"task": msgspec.to_builtins(fixed), **fields}, Request, "An option")
    job = BenchJob.new()
    return job.start(job.describe(msgspec.to_builtins(request), f"Bench of {', '.join(names)}", suite.repository.root))


def bench_report(job_id: str) -> BenchReport:
    """Return a bench's results, as far as it has come."""
    return BenchJob.find(job_id).report()


def budget_of(task: api.Task) -> float | None:
    return api.load_settings(task.folder).max_cost if task.max_cost is None else task.max_cost


def checked_workers(workers: Sequence[str], task: api.Task) -> list[str]:
    """Return the named workers, or else the pool. Refuses any that could not start, before time is spent on mining."""
    from dispatch_flows.bench.running import for_worker

    if not (names := list(dict.fromkeys(settings().pool if list(workers) in ([], [AUTO]) else workers))):
        raise api.DispatchError(
            f'No worker is named. Pass --with, or set pool = ["WORKER", ...] under [flows] in {api.config_file()}.'
        )
    for name in names:
        api.rehearse(for_worker(name, replace(task, prompt="bench"), budget_of(task)))
    return names


class BenchJob(api.CompositeJob):
    prefix = marks.TAG
    starts_sessions = False  # while it mines, or if it finds no task

    def __init__(self, job_id: str) -> None:
        super().__init__(job_id)
        self._tasks: api.Journal[BenchTask] = api.Journal(self.folder.path / "tasks.jsonl", BenchTask)
        self._attempts: api.Journal[BenchAttempt] = api.Journal(self.folder.path / "attempts.jsonl", BenchAttempt)

    def run(self, request: dict[str, Any]) -> api.Record:
        from dispatch_flows.bench.running import Runner, spending

        asked = msgspec.convert(request, Request)
        own = api.Task(**asked.task)
        suite = api.Suite(replace(own, tags=own.tags | self.tags))
        try:
            tasks = self._tasks.read()[0] or self._mine(suite.task, asked)
            self.publish(f"{command.counted(len(tasks), 'task')} for each of: {', '.join(asked.workers)}")
            Runner(self, self._attempts, suite, asked.max_cost).run(tasks, asked.workers, asked.jobs)
            verdict = self.verdict_without_result("done")
        except api.Stopped as stop:
            verdict = self.verdict_without_result(stop.outcome, stop.error)
        costs = spending(self).values()
        return replace(verdict, usage=api.Usage(cost_usd=round(sum(costs), 9) if costs else None))

    def _mine(self, task: api.Task, asked: Request) -> list[BenchTask]:
        from dispatch_flows.bench.mining import mine

        self.publish("Looking for tasks among the commits.")
        options: dict[str, Any] = {"jobs": asked.jobs, "refresh": asked.refresh, "tell": self.publish}
        mined = mine(task, asked.tasks, meanwhile=lambda: self.pause(0), **options)
        self.publish(mined.summary())
        if not mined.tasks:
            raise api.Stopped(api.Error("no_tasks", mined.why_none()), "no_change")
        self._tasks.replace(mined.tasks)
        return mined.tasks

    def resume(self, text: str | None, changes: api.FollowUp) -> api.Record:
        if text is not None:
            raise api.DispatchError(f"A bench takes no message. `dispatch resume {self.id}` makes the attempts left.")
        if self.record().outcome == "done":
            raise api.DispatchError(f"{self.id} has made every attempt. `dispatch bench` starts another.")
        return super().resume(None, changes)

    def amended(self, state: api.JobState, changes: api.FollowUp) -> api.JobState:
        if changes.apply:
            raise api.DispatchError("A bench has nothing to --apply. Leave that out.")
        if changes.max_cost is None:
            return state
        return replace(state, request=(state.request or {}) | {"max_cost": changes.max_cost})

    def record(self) -> api.Record:
        """Read-only, so that `apply` and `diff` with no id look past it."""
        return replace(super().record(), sandbox=api.Sandbox("read-only", None))

    def result(self) -> str:
        raise api.DispatchError(f"A bench makes no change. `dispatch show {self.id} --json` names its sessions.")

    def discard(self) -> api.Record:
        """Drop the sessions that were kept for a resume. The results stay."""
        if self.folder.is_running():
            raise api.DispatchError(self.already_running())
        for session in self.sessions():
            with suppress(api.DispatchError):
                api.discard(session.id)
        return replace(self.record(), discarded=True)

    def report(self) -> BenchReport:
        record, attempts = self.record(), self._attempts.read()[0]
        asked = msgspec.convert(self.state().request, Request)
        workers = [results.result_of(worker, attempts) for worker in asked.workers]
        order, advice = results.advice(workers, settings().hourly_rate)
        costs = [worker.cost_usd for worker in workers if worker.cost_usd is not None]
        return BenchReport(
            id=self.id,
            state=record.state,
            outcome=record.outcome,
            error=record.error,
            repository=record.repository,
            tasks=len(self._tasks.read()[0]),
            cost_usd=record.usage.cost_usd or (sum(costs) if costs else None),
            workers=workers,
            order=order,
            advice=advice,
            attempts=attempts,
        )

    def text(self) -> str:
        return report_text(self.report())
