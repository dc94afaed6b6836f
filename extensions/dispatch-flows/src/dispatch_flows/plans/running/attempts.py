"""The life of one attempt at a task: written down, carried out, and settled."""

import os
import shlex
from functools import cache

from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.briefing.prompts import paragraphs, quoted
from dispatch_flows.plans.assignment import Assignment, core_task
from dispatch_flows.plans.cluster.coordinator import Cluster
from dispatch_flows.plans.file.plan import PlanTask
from dispatch_flows.plans.running.slots import Slots
from dispatch_flows.plans.state.run_state import RunState
from dispatch_flows.plans.store.journal import Attempt
from dispatch_flows.running.control import Control
from dispatch_flows.running.verdict import Verdict

_CARRIED_OVER = "An earlier try at this task was cut short. The files hold what it had done: check that, and finish."
_FINDINGS = "The task '{}' ran before this one, and found:\n{}"
_INTERRUPTIONS = (None, "killed", "lost", "limited", "timed_out")
_MOST_FINDINGS = 10


class Attempts:
    def __init__(self, run: RunState, control: Control, slots: Slots, cluster: Cluster | None) -> None:
        self._run, self._control, self._slots, self._cluster = run, control, slots, cluster
        self._plan, self._commits = run.plan, run.commits
        self._after_resume = f"dispatch plan status {shlex.quote(str(run.plan.file))}"  # not to apply it alone
        # The tasks of a group share these, and there may be thousands on either side.
        self._start_of, self._findings_for = cache(self._merge_needs), cache(self._gather_findings)

    def begin(self, task: PlanTask, estimated_tokens: int | None) -> Attempt:
        """Write down a new attempt, before any session starts. It is blocked if the work it needs does not merge."""
        run = self._run
        start, earlier = self._start_of(task.group.name), run.attempts.get(task.name)
        attempt = Attempt(
            task=task.name,
            stamp=run.progress.stamp(task) or "",
            token=os.urandom(8).hex(),
            base=run.keep_base(),
            start=run.base,
            cluster=self._cluster.address if self._cluster else None,
            estimated_tokens=estimated_tokens,
            used=earlier.used if earlier else {},
        )
        if isinstance(start, api.Conflict):
            attempt.state, attempt.error = "blocked", api.Error("conflict", str(start))
        else:
            attempt.start = start
            if earlier and earlier.stamp == attempt.stamp and _was_cut_short(earlier):
                attempt.commit = self._commits.carried_over(earlier, start)
            self._commits.pin_task(task.name, attempt.commit or start)
        run.write(attempt)
        return attempt

    def carry_out(self, task: PlanTask, attempt: Attempt, adopt: str | None = None) -> None:
        """Run the attempt, here or on the cluster, and write down its verdict."""
        cluster = self._cluster if attempt.cluster else None
        try:
            assignment = self._assignment(task, attempt)
            if cluster:
                verdict = cluster.carry_out(assignment, attempt)
            else:
                verdict = assignment.carry_out(self._control_for(attempt), adopt)
                attempt.used |= {step.session: step.usage for step in verdict.sessions}
        except api.Stopped as stop:
            verdict = Verdict.without_session(stop.outcome, stop.error)
        except api.Conflict as conflict:
            verdict = Verdict.without_session("verify_failed", api.Error("conflict", str(conflict)))
        except api.DispatchError as error:
            verdict = Verdict.without_session("worker_failed", api.Error("setup", str(error)))
        self._run.settle(task, attempt, verdict)
        if cluster:
            cluster.forget(attempt)

    def _needed_by(self, group: str) -> list[Attempt]:
        return self._run.progress.passed_attempts(self._plan.needs[group])

    def _merge_needs(self, group: str) -> str | api.Conflict:
        try:
            return self._commits.merged(self._run.base, self._needed_by(group))
        except api.Conflict as conflict:
            return conflict

    def _gather_findings(self, group: str) -> str:
        readers = [attempt for attempt in self._needed_by(group) if attempt.findings][:_MOST_FINDINGS]
        return paragraphs(*(_FINDINGS.format(attempt.task, quoted(attempt.findings)) for attempt in readers))

    def _assignment(self, task: PlanTask, attempt: Attempt) -> Assignment:
        base = attempt.start
        if task.spec.base and task.spec.base != self._plan.base:
            own_base = self._plan.repository.starting_point(task.spec.base)[0]
            base = self._commits.moved(attempt.base, attempt.start, own_base)
        half_done = self._commits.carried_over(attempt, base)
        options = replace(
            core_task(self._plan, task),
            base=base,
            start=half_done,
            context=paragraphs(self._findings_for(task.group.name), half_done and _CARRIED_OVER),
            tags={"plan": self._plan.id, "task": task.name, "attempt": attempt.token, "next": self._after_resume},
        )
        return Assignment.of(options, task.spec)

    def _control_for(self, attempt: Attempt) -> Control:
        def wait_for_slot(task: api.Task) -> None:
            backend = api.resolve_worker(task.worker or "", api.load_settings()).backend
            self._slots.move(attempt.task, backend, give_up=lambda: self._control.stopped)

        def note_session(step: api.Step) -> None:
            attempt.state, attempt.outcome, attempt.error = "running", None, None
            attempt.session, attempt.worker = step.session, step.worker
            attempt.used |= {known.session: known.usage for known in control.steps}
            self._run.write(attempt)

        control = self._control.within(before_start=wait_for_slot, on_session=note_session)
        return control


def _was_cut_short(earlier: Attempt) -> bool:
    """Say whether the next try should build on this one: it was interrupted, and the user has not discarded it."""
    record = None if earlier.cluster else api.session_if_kept(earlier.session)
    return earlier.outcome in _INTERRUPTIONS and not (record and record.discarded)
