"""Try workers in turn, handing the work on when one is limited or fails."""

from collections.abc import Sequence

from dispatch_core import api
from dispatch_flows.briefing.roles import briefed
from dispatch_flows.running.control import Control
from dispatch_flows.running.verdict import Verdict, worker_of
from dispatch_flows.settings import AUTO
from dispatch_flows.steps.lifecycle import close_flow, open_flow, stopped_verdict
from dispatch_flows.steps.routing import Router
from dispatch_flows.steps.shadow_run import alongside_shadow_run, rehearse_shadow_run
from dispatch_flows.steps.tasks import from_one_base
from dispatch_flows.steps.workers import choose_workers


def route(
    task: api.Task,
    workers: Sequence[str] = (),
    *,
    role: str | None = None,
    category: str | None = None,
    wait_for_reset: bool = False,
    until_done: bool = False,
    shadow: str | None = None,
    continue_from: str | None = None,
    control: Control | None = None,
) -> Verdict:
    """Try the workers in turn, or with none the configured executors or the ranked pool.

    `continue_from` is a session that an earlier call started, to go on from.
    """
    task = briefed(task, role)
    control = open_flow("route", task, control, category)
    names = choose_workers(workers, task, control)
    is_in_given_order = bool(workers) and AUTO not in workers
    if continue_from and is_in_given_order and (current := worker_of(api.show(continue_from))) in names:
        names = names[names.index(current) :]  # those before it have had their turn
    if shadow:
        rehearse_shadow_run(shadow, task, control)
        task = from_one_base(task, control)

    router = Router(task, names, control, wait_for_reset=wait_for_reset, until_done=until_done)
    try:
        with alongside_shadow_run(shadow, task, control):
            record = router.adopt(continue_from) if continue_from else router.run()
        verdict = Verdict.of(record)
    except api.Stopped as stop:
        verdict = stopped_verdict(stop, router.latest)
    return close_flow(verdict, task, control)
