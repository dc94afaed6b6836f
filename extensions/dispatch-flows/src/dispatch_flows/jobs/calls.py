"""Starting and following flows from Python, in terms of their verdicts. `dispatch_core.api` takes their ids too."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

from dispatch_core import api
from dispatch_flows.jobs.base import Flow, JobWithVerdict
from dispatch_flows.jobs.flow_job import STRATEGIES, FlowJob
from dispatch_flows.running.verdict import Verdict

T = TypeVar("T")


def start(strategy: Callable[..., Verdict], *args: Any, title: str = "", **kwargs: Any) -> Flow:
    """Run `strategy(*args, **kwargs)` in a process of its own, and return once it is under way."""
    import inspect

    if strategy not in STRATEGIES.values():
        raise api.DispatchError(f"Only {', '.join(STRATEGIES)} can be started as a flow. Call {strategy!r} directly.")
    options = inspect.signature(strategy).bind(*args, **kwargs).arguments
    task = options.pop("task")
    job = FlowJob.new()
    job.start_flow(strategy.__name__, task, options, title)
    return job.summary()


def show(flow_id: str) -> Flow:
    return _find(flow_id).summary()


def flows(limit: int | None = 20) -> list[Flow]:
    """List flows, newest first."""
    return list(islice(each_flow(FlowJob.summary), limit))


def each_flow(describe: Callable[[FlowJob], T]) -> Iterator[T]:
    """Describe each flow that can be read, newest first."""
    for job in FlowJob.all():
        with suppress(api.DispatchError, FileNotFoundError):  # damaged, newer, or pruned meanwhile
            yield describe(job)


def wait(flow_id: str, timeout: float | None = None) -> Verdict:
    """Return the verdict as soon as there is one. Raises `StillRunning` after `timeout` seconds."""
    job = _find(flow_id)
    while True:  # it may be resumed the moment that it ends
        job.wait(timeout)
        if verdict := job.verdict():
            return verdict


def watch(flow_id: str, events: bool = True) -> Iterator[api.Progress]:
    """Yield each session that starts, each note and, with `events`, what the sessions do, until the flow ends."""
    return _find(flow_id).watch(events)


def kill(flow_id: str) -> Verdict:
    """Stop the flow and its sessions. Returns once their work is saved."""
    _find(flow_id).kill()
    return wait(flow_id)


def full_id(text: str) -> str:
    """Complete a part of a flow's id. An id of another kind stays as it is."""
    return text if "-" in text else FlowJob.find(text).id


def _find(flow_id: str) -> JobWithVerdict:
    job = api.find_job(full_id(flow_id))
    if not isinstance(job, JobWithVerdict):
        raise api.DispatchError(f"{job.id} is not a flow. Use `dispatch_core.api` for it.")
    return job
