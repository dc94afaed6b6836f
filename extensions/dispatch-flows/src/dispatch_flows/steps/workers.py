"""Who takes part: only workers that the user has named, each known to be able to start."""

from collections.abc import Sequence

from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.ranking.standings import rank
from dispatch_flows.running.control import Control
from dispatch_flows.settings import AUTO, listed, settings


def choose_workers(workers: Sequence[str], task: api.Task, control: Control) -> list[str]:
    """Return the workers in the order to try them: those named, or else the configured ones or the ranked pool."""
    return control.remember("the workers", list[str], lambda: _workers_in_order(workers, task, control))


def _workers_in_order(workers: Sequence[str], task: api.Task, control: Control) -> list[str]:
    named = list(workers or listed(task.worker) or listed(settings().executor) or [AUTO])
    if named == [AUTO]:
        return _ranked_pool(task, control)
    if AUTO in named:
        raise api.DispatchError("`auto` stands for the whole pool. Name workers, or give `auto` alone.")
    if task.model and len(set(named)) > 1:
        raise api.DispatchError("--model cannot serve several workers. Name each as WORKER:MODEL.")
    rehearse(named, task, control)
    return named


def rehearse(workers: Sequence[str], task: api.Task, control: Control) -> None:
    """Refuse a worker that could not start, before any other has been paid for."""
    for name in dict.fromkeys(workers):
        api.rehearse(control.bounded(replace(task, worker=name, apply=False)))


def able_to_start(workers: Sequence[str], task: api.Task, control: Control) -> tuple[list[str], dict[str, Exception]]:
    """Return those that can start, and why the others cannot. If none can, raises the first one's reason."""
    refusals: dict[str, Exception] = {}
    for name in workers:
        try:
            rehearse([name], task, control)
        except api.DispatchError as error:
            refusals[name] = error
    if not (usable := [name for name in workers if name not in refusals]):
        raise refusals[workers[0]]
    return usable, refusals


def with_model(worker: str, model: str | None) -> str:
    """Put the task's model into the worker's name, so that it can stand beside other workers."""
    return f"{worker}:{model}" if model and ":" not in worker else worker


def refuse_model_for_pool(task: api.Task) -> None:
    if task.model:
        raise api.DispatchError("--model needs a worker. Name one with --with.")


def _ranked_pool(task: api.Task, control: Control) -> list[str]:
    refuse_model_for_pool(task)
    category, is_verified = control.tags.get("category"), bool(api.verify_commands(task))
    pool = [one.worker for one in rank(category=category, cwd=task.cwd, prompt=task.prompt, hands_over=is_verified)]
    usable, refusals = able_to_start(pool, task, control)
    # Only for the verdict: announcing a note would tell a caller that nothing more can be refused.
    control.notes += [f"{name} was left out of the pool. {error}" for name, error in refusals.items()]
    return usable
