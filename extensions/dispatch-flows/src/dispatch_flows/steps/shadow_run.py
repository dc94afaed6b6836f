"""`--shadow`: scoring one more worker on the flow's task. The history keeps its outcome; its work is dropped."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.running.control import Control
from dispatch_flows.steps.tasks import given_to
from dispatch_flows.steps.workers import rehearse


def rehearse_shadow_run(worker: str, task: api.Task, control: Control) -> None:
    if not api.verify_commands(task):
        raise api.DispatchError("--shadow scores a worker by the verify commands, and there are none. Pass --verify.")
    rehearse([worker], _kept_apart(task), control)


@contextmanager
def alongside_shadow_run(worker: str | None, task: api.Task, control: Control) -> Iterator[None]:
    """Have the worker, if there is one, do the task while the block runs. Then wait for it, and discard its work."""
    if not worker:
        yield
        return
    session = control.start(given_to(worker, _kept_apart(task)), "shadow").id
    try:
        yield
    finally:
        outcome = control.wait(session).outcome
        control.note(f"The shadow {worker} ended as {outcome}. Its work was not used.")
        with suppress(api.DispatchError):  # the user has resumed it
            api.discard(session)


def _kept_apart(task: api.Task) -> api.Task:
    """Take away every way in which the task could write outside its own workspace."""
    return replace(task, in_place=False, model=None, allow_write=[])
