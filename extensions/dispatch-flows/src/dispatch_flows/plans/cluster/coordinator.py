"""The user's side of a cluster. Dask chooses the machine for each task, and another if that one dies."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.plans.assignment import Assignment
from dispatch_flows.plans.cluster import remote
from dispatch_flows.plans.cluster.connection import client_of
from dispatch_flows.plans.cluster.messages import RemoteResult, RemoteTask, Report, pack, topic, unpack
from dispatch_flows.plans.cluster.staffing import fully_named
from dispatch_flows.plans.file.identity import digest
from dispatch_flows.plans.state.outcomes import REPLACED
from dispatch_flows.plans.state.run_state import RunState
from dispatch_flows.plans.store.journal import Attempt
from dispatch_flows.running.control import Control
from dispatch_flows.running.verdict import Verdict

_POLL = 0.25


@contextmanager
def connected(address: str, run: RunState, control: Control) -> Iterator["Cluster"]:
    with client_of(address) as client:
        cluster = Cluster(address, client, run, control)
        cluster.stop_replaced_tasks()
        yield cluster


class Cluster:
    """Each task is published on the scheduler under its attempt's token, where a later run finds it."""

    def __init__(self, address: str, client: Any, run: RunState, control: Control) -> None:
        self.address = address
        self.threads: int = max(1, sum(client.nthreads().values()))
        self._client, self._run, self._control, self._repository = client, run, control, run.plan.repository
        self._prefix = f"dispatch-{run.plan.id}-"
        self._costs: dict[str, float] = {}  # of this run, by session
        self._counting = threading.Lock()
        self._root = self._repository.commit(self._repository.tree(run.base), message="plan: the base")
        # As a task's result, not scattered data, so that it survives the machines that hold it.
        files = pack(self._repository, f"{run.commits.prefix}/sent/root", self._root)
        self._files = client.submit(bytes, files, key=f"dispatch-base-{self._root}")

    def stop_replaced_tasks(self) -> None:
        wanted, running = self._run.progress.open_tokens(), set()
        for attempt in [attempt for attempt in self._run.attempts.values() if attempt.is_on_cluster]:
            if attempt.token in wanted:
                running.add(self._prefix + attempt.token)
            else:
                attempt.give_up("killed", REPLACED)
                self._run.write(attempt)
        for name in map(str, self._client.list_datasets()):
            if name.startswith(self._prefix) and name not in running:
                self._ask_to_stop(name.removeprefix(self._prefix), REPLACED)
                self._client.unpublish_dataset(name)

    def carry_out(self, assignment: Assignment, attempt: Attempt) -> Verdict:
        try:
            if (future := self._client.get_dataset(self._prefix + attempt.token, default=None)) is None:
                future = self._submit(assignment, attempt)
            self._follow(future, attempt)
            result: RemoteResult = future.result()
        except (api.Stopped, api.DispatchError):
            raise
        except Exception as error:  # whatever went wrong over there, or on the way
            return Verdict.without_session("lost", self._reason(error))
        self._take_in(result.report, attempt)
        if result.bundle:
            unpack(self._repository, result.bundle)
        return result.verdict

    def forget(self, attempt: Attempt) -> None:
        """Drop what the cluster holds of an attempt. Call it once the journal has the verdict."""
        self._repository.unpin(self._pin_of(attempt))
        with suppress(Exception):  # the scheduler is gone, and with it all that it held
            self._client.unpublish_dataset(self._prefix + attempt.token)
            self._client.set_metadata(topic(attempt.token, "report"), None)

    def _submit(self, assignment: Assignment, attempt: Attempt) -> Any:
        if stop := self._control.stopped:
            raise api.Stopped(stop)
        name = self._prefix + attempt.token
        future = self._client.submit(remote.carry_out, self._remote_task(assignment, attempt), self._files, key=name)
        self._client.publish_dataset(future, name=name)
        return future

    def _pin_of(self, attempt: Attempt) -> str:
        return f"{self._run.commits.prefix}/sent/{digest(attempt.task)}"

    def _remote_task(self, assignment: Assignment, attempt: Attempt) -> RemoteTask:
        repository, task = self._repository, assignment.task
        base = repository.commit(f"{task.base}^{{tree}}", self._root)
        start = repository.commit(f"{task.start}^{{tree}}", base) if task.start else None
        cwd = str(Path(task.cwd or "").relative_to(repository.root))
        task = replace(task, base=base, start=start, cwd=cwd, max_cost=self._budget(task.max_cost))
        return RemoteTask(
            token=attempt.token,
            project=f"{digest(repository.git_dir)}/{repository.root.name}",
            root=self._root,
            bundle=pack(repository, self._pin_of(attempt), start or base, self._root),
            assignment=fully_named(replace(assignment, task=task), repository.root),
        )

    def _follow(self, future: Any, attempt: Attempt) -> None:
        last = None
        while not future.done():
            if (report := self._client.get_metadata(topic(attempt.token, "report"), default=None)) != last:
                last = report
                self._take_in(msgspec.json.decode(report, type=Report), attempt)
                self._run.write(attempt)
            if stop := self._control.stopped:
                self._ask_to_stop(attempt.token, stop)
                if not self._will_answer(future, has_reported=bool(last)):
                    raise api.Stopped(stop)
            with suppress(TimeoutError):
                future.exception(timeout=_POLL)

    def _will_answer(self, future: Any, has_reported: bool) -> bool:
        """Say whether a machine is at the task or has finished it. Dask also lists a queued one as processing."""
        if has_reported and any(future.key in keys for keys in self._client.processing().values()):
            return True
        return any(self._client.who_has([future]).values())

    def _ask_to_stop(self, token: str, why: api.Error) -> None:
        self._client.set_metadata(topic(token, "stop"), [why.kind, why.message])

    def _reason(self, error: Exception) -> api.Error:
        if type(error).__name__ == "KilledWorker":
            return api.Error("lost", "Each machine that took the task died.")
        if isinstance(error, OSError) or self._client.status != "running":
            return api.Error("cluster", command.one_line(f"Lost touch with {self.address}: {error}", 400))
        return api.Error("cluster", command.one_line(repr(error), 400))

    def _take_in(self, report: Report, attempt: Attempt) -> None:
        attempt.host, attempt.session, attempt.worker = report.host, report.session, report.worker
        attempt.used |= report.used
        with self._counting:
            self._costs |= {session: usage.cost_usd or 0 for session, usage in report.used.items()}
        if (limit := self._control.max_cost) is not None and self._spent > limit:
            self._control.cancel("budget", f"The plan spent ${self._spent:.4f}, past the --max-cost of ${limit:g}.")

    def _budget(self, own_limit: float | None) -> float | None:
        """Work out what a task may spend. That limit holds even if this process dies."""
        if self._control.max_cost is None:
            return own_limit
        left = max(0, self._control.max_cost - self._spent)
        return left if own_limit is None else min(left, own_limit)

    @property
    def _spent(self) -> float:
        with self._counting:
            return sum(self._costs.values())
