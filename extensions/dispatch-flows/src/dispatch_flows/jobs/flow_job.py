"""A review, solve, race or route as a job."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.jobs.base import JobWithVerdict
from dispatch_flows.running.control import Control
from dispatch_flows.running.step_log import StepLog
from dispatch_flows.running.verdict import Review, Verdict
from dispatch_flows.strategies.race import race
from dispatch_flows.strategies.review import review
from dispatch_flows.strategies.route import route
from dispatch_flows.strategies.solve import solve

STRATEGIES: dict[str, Callable[..., Verdict]] = {"review": review, "solve": solve, "race": race, "route": route}
_WORTH_ANOTHER_TRY = ("limited", "timed_out", "worker_failed")


class FlowRequest(Struct):
    """A call of a strategy, as it is stored."""

    task: dict[str, Any]
    options: dict[str, Any]
    try_again: api.Outcome | None = None  # the failure that the last run ended with


class FlowJob(JobWithVerdict):
    prefix = "flow"
    state_file = "flow.json"

    @classmethod
    def home(cls) -> Path:
        return api.extension_folder("flows/runs")

    def start_flow(self, kind: str, task: api.Task, options: dict[str, Any], title: str) -> None:
        """Start the strategy of this name in a process of its own."""
        task = replace(task, prompt=task.prompt.encode(errors="replace").decode())
        request = FlowRequest(msgspec.to_builtins(task, enc_hook=str), options)
        state = self.describe(msgspec.to_builtins(request), title or task.headline, task.folder)
        self.start(replace(state, kind=kind, privileges=_privileges(task)))

    def run(self, request: dict[str, Any]) -> Verdict:
        call = msgspec.convert(request, FlowRequest)
        kind = self.state().kind
        control = Control(
            on_session=self.publish,
            on_note=self.publish,
            tags=self.tags | {"flow_kind": kind},
            stop_file=self.folder.stop_request,
            log=StepLog(self.folder.path / "steps.jsonl"),
            try_again=call.try_again,
        )
        verdict = STRATEGIES[kind](api.Task(**call.task), control=control, **call.options)
        if verdict.review and verdict.review.approved and kind == "review":
            _complete_unreviewed_solve(verdict.review)
        if verdict.outcome == "needs_input" and verdict.workspace:
            verdict.next = f'dispatch resume {self.id} "ANSWER"'  # answering only the session would end the flow there
        return verdict

    def amended(self, state: api.JobState, changes: api.FollowUp) -> api.JobState:
        call = msgspec.convert(state.request, FlowRequest)
        task = api.Task(**call.task)
        if changes.max_cost is not None:
            task.max_cost = changes.max_cost
        task.apply = task.apply or changes.apply
        verdict = self.verdict()
        try_again = verdict.outcome if verdict and verdict.outcome in _WORTH_ANOTHER_TRY else None
        request = FlowRequest(msgspec.to_builtins(task), call.options, try_again)
        return replace(state, request=msgspec.to_builtins(request), privileges=_privileges(task))


def _privileges(task: api.Task) -> list[str]:
    flags = {
        "--sandbox none": task.sandbox == "none",
        "--in-place": task.in_place and not task.is_read_only,
        "--allow-write": bool(task.allow_write),
        "--allow-read": bool(task.allow_read),
        "--allow-host": bool(task.allow_host),
        "--network open": task.network == "open",
        "--registry-credentials": bool(task.registry_credentials),
        "--apply": task.apply,
    }
    return [flag for flag, is_given in flags.items() if is_given]


def _complete_unreviewed_solve(approval: Review) -> None:
    """Let this approval count for a solve that ended without a review of the same work, so that it can be applied."""
    work = api.session_if_kept(approval.target)
    flow = FlowJob.with_id(work.tags.get("flow", "")) if work else None
    if not (work and work.succeeded and flow):
        return
    with suppress(api.DispatchError), flow.folder.held("It is running."):
        verdict = flow.verdict() if flow.state().verdict else None
        is_unreviewed = verdict and verdict.kind == "solve" and not verdict.succeeded
        if verdict and is_unreviewed and (verdict.id, verdict.commit) == (work.id, work.commit):
            completed = replace(verdict, outcome=work.outcome, error=None, review=approval, next=None)
            flow.store(replace(flow.state(), verdict=msgspec.to_builtins(completed)))
