"""The life of one attempt at a task: written down, carried out, and settled."""

import os
import shlex
from functools import cache

from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.briefing.prompts import paragraphs, quoted
from dispatch_flows.plans.assignment import Assignment, core_task
from dispatch_flows.plans.cluster.coordinator import Cluster
from dispatch_flows.plans.file.each import no_match
from dispatch_flows.plans.file.plan import Group, PlanTask
from dispatch_flows.plans.running.slots import Slots
from dispatch_flows.plans.state.outcomes import holds_the_work, way_on
from dispatch_flows.plans.state.run_state import RunState
from dispatch_flows.plans.store.journal import Attempt
from dispatch_flows.running.control import Control
from dispatch_flows.running.step_log import StepLog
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
        """Write down a new attempt, before any session starts. Unless its state is `running`, it is over already."""
        run, group = self._run, task.group
        start, earlier = self._start_of(group.name), run.attempts.get(task.name)
        attempt = Attempt(
            task=task.name,
            stamp=run.progress.stamp(group) or "",
            token=os.urandom(8).hex(),
            base=run.keep_base(),
            start=run.base,
            cluster=self._cluster.address if self._cluster else None,
            estimated_tokens=estimated_tokens,
            used=earlier.used if earlier else {},
            builds_on=_rejected_session(earlier) if earlier else None,
        )
        if task.paths:
            attempt.definition, attempt.batch_limits = group.definition, group.batch_limits
            attempt.batch = task.paths if len(task.paths) > 1 else []
        if isinstance(start, api.Conflict):
            attempt.state, attempt.error = "blocked", api.Error("conflict", str(start))
        else:
            attempt.start = start
            if group.spec.each and not task.paths:
                _end_without_files(attempt, group)
            elif earlier and earlier is run.progress.attempt(task) and _can_be_built_on(earlier, task):
                attempt.commit = self._commits.carried_over(earlier, start)
            self._commits.pin_task(task.name, attempt.commit or start)
        run.write(attempt)
        return attempt

    def carry_out(self, task: PlanTask, attempt: Attempt, adopted: api.Record | None = None) -> None:
        """Run the attempt, here or on the cluster, and write down its verdict."""
        cluster = self._cluster if attempt.cluster else None
        try:
            assignment = self._assignment(task, attempt)
            if cluster:
                verdict = cluster.carry_out(assignment, attempt)
                attempt.steps = verdict.sessions if task.spec.is_flow else []
            else:
                verdict = self._carry_out_here(assignment, attempt, adopted)
        except api.Stopped as stop:
            verdict = Verdict.without_session(stop.outcome, stop.error)
        except api.Conflict as conflict:
            verdict = Verdict.without_session("verify_failed", api.Error("conflict", str(conflict)))
        except api.DispatchError as error:
            verdict = Verdict.without_session("worker_failed", api.Error("setup", str(error)))
        self._run.settle(task, attempt, verdict)
        if cluster:
            cluster.forget(attempt)

    def _carry_out_here(self, assignment: Assignment, attempt: Attempt, adopted: api.Record | None) -> Verdict:
        log, continue_from = None, adopted.id if adopted else None
        if assignment.spec.is_flow:
            path = self._run.journal.step_log(attempt.token)
            if way_on(attempt, adopted) == "review":
                path.unlink(missing_ok=True)
                attempt.state, attempt.continues_from = "running", continue_from
                self._run.write(attempt)
            log, continue_from = StepLog(path), attempt.continues_from
        control = self._control_for(attempt, log)
        try:
            return assignment.carry_out(control, continue_from)
        finally:
            attempt.used |= {step.session: step.usage for step in control.steps}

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
        base = self._commits.as_a_task_sees(attempt.start, attempt.base, self._plan.own_base(task.group))
        half_done = self._commits.carried_over(attempt, base)
        options = replace(
            core_task(self._plan, task),
            base=base,
            start=half_done,
            builds_on=attempt.builds_on if api.session_if_kept(attempt.builds_on) else None,
            context=paragraphs(self._findings_for(task.group.name), half_done and _CARRIED_OVER),
            tags={"plan": self._plan.id, "task": task.name, "attempt": attempt.token, "next": self._after_resume},
        )
        return Assignment(options, task.spec)

    def _control_for(self, attempt: Attempt, log: StepLog | None) -> Control:
        def backends_at_work() -> list[str]:
            records = (api.session_if_kept(step.session) for step in control.steps if not step.outcome)
            return [record.backend for record in records if record and not record.outcome]

        def wait_for_slot(task: api.Task) -> None:
            if task.worker and not (log and log.is_replaying):
                backend = api.resolve_worker(task.worker, api.load_settings()).backend
                self._slots.wait_for(attempt.task, backend, backends_at_work, give_up=lambda: self._control.stopped)

        def note_session(step: api.Step) -> None:
            attempt.state, attempt.outcome, attempt.error = "running", None, None
            attempt.session, attempt.worker = step.session, step.worker
            attempt.used |= {known.session: known.usage for known in control.steps}
            if log:
                attempt.steps = control.steps
                self._slots.hold(attempt.task, backends_at_work())
            self._run.write(attempt)

        tags = {"plan": self._plan.id}  # also for the checks that a flow starts, such as a race's mutants
        control = self._control.within(before_start=wait_for_slot, on_session=note_session, tags=tags, log=log)
        return control


def _end_without_files(attempt: Attempt, group: Group) -> None:
    """Settle the attempt that stands for a group whose `each` found nothing in the work of its needs."""
    if group.fault:
        attempt.give_up("worker_failed", api.Error("each", group.fault))
    elif group.spec.allow_no_change:
        attempt.state, attempt.outcome, attempt.commit = "passed", "done", attempt.start
    else:
        attempt.give_up("no_change", api.Error("each", f"{no_match(group.spec)} Or set allow_no_change = true."))


def _rejected_session(earlier: Attempt) -> str | None:
    """Return the rejected session of a try. Its rejection follows the task, as a new try may do the same again."""
    record = None if earlier.cluster else api.session_if_kept(earlier.session)
    if record and record.rejection:
        return record.id
    if record and holds_the_work(record):
        return None
    return earlier.builds_on  # that try ended before it had a result to inherit the rejection


def _can_be_built_on(earlier: Attempt, task: PlanTask) -> bool:
    """Say whether a try was interrupted, and not discarded since. A shell step cannot tell what it has done already."""
    record = None if earlier.cluster else api.session_if_kept(earlier.session)
    return earlier.outcome in _INTERRUPTIONS and not task.spec.run and not (record and record.discarded)
