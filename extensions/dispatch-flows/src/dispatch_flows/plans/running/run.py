"""A run of a plan, from its first check to its verdict."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.plans.cluster.coordinator import connected
from dispatch_flows.plans.file.plan import DEFAULT_JOBS, Plan
from dispatch_flows.plans.reporting.status import status_of
from dispatch_flows.plans.reporting.text import next_command, tally
from dispatch_flows.plans.running.attempts import Attempts
from dispatch_flows.plans.running.merging import merge_and_verify
from dispatch_flows.plans.running.rehearsal import rehearse
from dispatch_flows.plans.running.scheduler import Scheduler
from dispatch_flows.plans.running.slots import Slots
from dispatch_flows.plans.running.takeover import take_over
from dispatch_flows.plans.state.run_state import RunState
from dispatch_flows.plans.store.journal import PlanJournal
from dispatch_flows.running.control import Control
from dispatch_flows.running.verdict import Verdict, apply_result

_UNFINISHED = api.Error("user", "The run was cut short, or a session that it was waiting for has been discarded.")


class RunOptions(Struct):
    """The options of `dispatch plan run`."""

    jobs: int | None = None
    max_cost: float | None = None
    apply: bool = False
    cluster: str | None = None
    wait_for_answers: bool = False
    unconfined: bool = False
    allow_read: Sequence[str] = ()
    allow_host: Sequence[str] = ()
    network: str | None = None
    parent: str | None = None  # the conversation of the agent that starts it

    def given_to(self, plan: Plan) -> Plan:
        """Return the plan with what these options allow its workers and checks."""
        allowed = {"allow_read": list(self.allow_read), "allow_host": list(self.allow_host), "network": self.network}
        given = {name: value for name, value in allowed.items() if value}
        return replace(plan, unconfined=self.unconfined, allowed=given, parent=self.parent)


def run_with_lock(plan: Plan, options: RunOptions, control: Control) -> Verdict:
    """Run the tasks that have not passed yet, merge and verify all that have, and apply that if asked."""
    plan = options.given_to(plan)
    rehearse(plan, options.max_cost, options.cluster)
    run = RunState(plan, PlanJournal(plan.id))
    within_budget = control.within(options.max_cost)
    _run_tasks(run, within_budget, options)

    stopped = within_budget.stopped
    goes_on = not stopped or stopped.kind == "budget"  # merging costs nothing
    if goes_on:
        with suppress(api.Stopped):
            merge_and_verify(run, control)
    verdict = replace(verdict_of_plan(run.plan, within_budget.stopped), sessions=control.steps)
    if options.apply and goes_on and not verdict.exit_code:
        return replace(apply_result(verdict), next=None)
    return verdict


def _run_tasks(run: RunState, control: Control, options: RunOptions) -> None:
    plan = run.plan
    with connected(options.cluster, run, control) if options.cluster else nullcontext() as cluster:
        control.note(f"{plan.title}: {run.header.passed} of {plan.size} tasks have passed so far.")
        usual_jobs = cluster.threads if cluster else DEFAULT_JOBS
        slots = Slots(plan.concurrency)
        attempts = Attempts(run, control, slots, cluster)
        scheduler = Scheduler(run, attempts, slots, control, options.jobs or usual_jobs)
        scheduler.run(take_over(run, control), options.wait_for_answers)


def verdict_of_plan(plan: Plan, stopped: api.Error | None) -> Verdict:
    """Make the verdict of a plan that is not being run. `stopped` is why its run ended early, if it did."""
    status = status_of(plan, running=False)
    outcome, error = status.outcome, status.error
    if not outcome or (stopped and not status.succeeded):
        outcome, error = "killed", stopped or _UNFINISHED
    whole = {"kind": "plan", "total": status.usage, "notes": [tally(status)], "next": next_command(status)}
    if status.result:
        return Verdict.of(status.result, outcome=outcome, error=error, **whole)
    return Verdict.without_session(outcome, error, title=plan.title, repository=str(plan.repository.root), **whole)
