"""A review, solve, race or route as a job."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.jobs.base import JobWithVerdict
from dispatch_flows.running.control import Control
from dispatch_flows.running.step_log import StepLog
from dispatch_flows.running.verdict import Verdict
from dispatch_flows.strategies.race import race
from dispatch_flows.strategies.review import review
from dispatch_flows.strategies.route import route
from dispatch_flows.strategies.solve import solve

STRATEGIES: dict[str, Callable[..., Verdict]] = {"review": review, "solve": solve, "race": race, "route": route}
_RIVAL = "another candidate of the same race"
_WORTH_ANOTHER_TRY = ("limited", "timed_out", "worker_failed")


class FlowRequest(Struct):
    """A call of a strategy, as it is stored."""

    task: dict[str, Any]
    options: dict[str, Any]
    try_again: api.Outcome | None = None  # the failure that the last run ended with
    follow_ups: int = 0  # each starts the flow anew from its executor's session, with a log of its own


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
            log=StepLog(self.folder.path / f"steps{call.follow_ups or ''}.jsonl"),
            try_again=call.try_again,
        )
        verdict = STRATEGIES[kind](api.Task(**call.task), control=control, **call.options)
        if verdict.outcome == "needs_input" and verdict.workspace:
            verdict.next = f'dispatch resume {self.id} "ANSWER"'
        return verdict

    def goes_on_after(self, session_id: str) -> bool:
        return self.state().request is not None and session_id in (self.asking_session(), self._unapproved_session())

    def goes_on_with(self, text: str | None) -> bool:
        return super().goes_on_with(text) or self._unapproved_session() is not None

    def resume(self, text: str | None, changes: api.FollowUp) -> api.Record:
        """Resume the flow. A follow-up to a solve whose work no reviewer has approved goes on to its review."""
        decided = self.verdict_as_decided()
        if text is None and decided and decided.succeeded and not self.record().succeeded:  # it was rejected since
            raise api.DispatchError(f"{self.id} has finished as {decided.outcome}. To ask for more, give a message.")
        session = self._unapproved_session()
        if text is None or not session or self.asking_session():
            return super().resume(text, changes)
        state = self.amended(self.state(), changes)
        call = msgspec.convert(state.request, FlowRequest)
        call.options |= {"continue_from": session, "shadow": None}
        call.follow_ups, call.try_again = call.follow_ups + 1, None
        api.find_job(session).resume(text, replace(changes, max_cost=None, apply=False))
        return self.start(replace(state, request=msgspec.to_builtins(call)))

    def _unapproved_session(self) -> str | None:
        """Return the executor's session, if this is a solve that has ended without the approval that it requires."""
        state, verdict = self.state(), self.verdict()
        if not (verdict and state.request and state.kind == "solve" and state.request["options"].get("review", True)):
            return None
        executors = [step.session for step in self.steps() if step.role == "executor"]
        session = api.session_if_kept(executors[-1]) if executors else None
        if session and not session.discarded and (session.awaits_review or session.rejection):
            return session.id
        return None

    def workers_to_tell(self, running: list[api.Record]) -> list[api.Record]:
        """Choose every worker, as a flow has one task. Only a solve's reviewer could not act on a correction."""
        if self.state().kind == "solve":
            running = [record for record in running if record.tags.get("role") != "reviewer"]
        if not running:
            raise api.DispatchError(
                f"The change of {self.id} is being reviewed, so no worker could act on a correction. "
                f'After `dispatch wait {self.id}`, send it with `dispatch resume {self.id} "TEXT"`.'
            )
        return running

    def apply_warnings(self, session: api.Record) -> list[str]:
        if session.tags.get("role") != "candidate":
            return []
        verdict = self.verdict_as_decided()
        decided = {record.id: record for record in (verdict, *verdict.candidates)} if verdict else {}
        warnings = []
        for name in (step.session for step in self.steps() if step.session != session.id):
            other = api.session_if_kept(name)
            if other and other.applied:
                remedy = "" if other.discarded else f" To take it out: dispatch rewind {name}"
                warnings.append(f"{name}, {_RIVAL}, is already applied, and both do the same task.{remedy}")
            elif name in decided and _seems_applied(decided[name], other, session):
                warnings.append(f"{name}, {_RIVAL}, seems to be applied: its files have changed in your checkout.")
        return warnings

    def amended(self, state: api.JobState, changes: api.FollowUp) -> api.JobState:
        call = msgspec.convert(state.request, FlowRequest)
        task = api.Task(**call.task)
        if changes.max_cost is not None:
            task.max_cost = changes.max_cost
        task.apply = task.apply or changes.apply
        verdict = self.verdict()
        try_again = verdict.outcome if verdict and verdict.outcome in _WORTH_ANOTHER_TRY else None
        request = replace(call, task=msgspec.to_builtins(task), try_again=try_again)
        return replace(state, request=msgspec.to_builtins(request), privileges=_privileges(task))


def _seems_applied(decided: api.Record, current: api.Record | None, rival: api.Record) -> bool:
    """Judge by the checkout if a candidate's record no longer tells: it was pruned, or resumed after an apply."""
    if (current and current.base == decided.base) or not (decided.files and decided.base):
        return False
    repository = api.Repository.find(Path(rival.repository))
    if not repository or rival.base != decided.base:  # the rival's own apply may have changed those files
        return False
    changed = repository.git.start("diff-tree", "-r", "-z", "--name-only", decided.base, repository.visible_tree())
    return {file.path for file in decided.files} <= set(changed.items())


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
