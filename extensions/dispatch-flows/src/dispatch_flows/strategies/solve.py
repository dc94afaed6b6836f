"""Plan, execute, verify, review, and repair for a bounded number of rounds."""

from collections.abc import Sequence

from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.briefing.prompts import paragraphs, prompt, quoted
from dispatch_flows.briefing.roles import briefed
from dispatch_flows.running.control import Control
from dispatch_flows.running.verdict import Verdict
from dispatch_flows.settings import listed, settings
from dispatch_flows.steps.endings import failed_check, work_is_at_fault
from dispatch_flows.steps.lifecycle import close_flow, open_flow, stopped_verdict
from dispatch_flows.steps.planning import Planning, holds_plan
from dispatch_flows.steps.review.panel import review_command
from dispatch_flows.steps.review.required import RequiredReview
from dispatch_flows.steps.routing import Router
from dispatch_flows.steps.shadow_run import alongside_shadow_run, rehearse_shadow_run
from dispatch_flows.steps.tasks import from_one_base
from dispatch_flows.steps.workers import choose_workers, with_model


def solve(
    task: api.Task,
    workers: Sequence[str] = (),
    *,
    planners: Sequence[str] = (),
    judge: str | None = None,
    reviewer: str | Sequence[str] | None = None,
    plan: bool = True,
    review: bool = True,
    plan_effort: str | None = None,
    review_effort: str | None = None,
    adversarial: bool = False,
    rounds: int = 2,
    role: str | None = None,
    category: str | None = None,
    wait_for_reset: bool = False,
    until_done: bool = False,
    shadow: str | None = None,
    continue_from: str | None = None,
    control: Control | None = None,
) -> Verdict:
    """Have a plan made, carried out and reviewed.

    `workers` execute, as for `route`. Each of `rounds` repairs a failed verify or a reviewer's findings.
    `continue_from` is an executor's session to go on from, with no new plan.
    """
    if rounds < 0:
        raise api.DispatchError("`rounds` is negative. Give 0 or more.")
    if not plan and (planners or judge or plan_effort):
        raise api.DispatchError("--no-plan contradicts the options for planning. Leave one or the other out.")
    if not review and (reviewer or review_effort or adversarial):
        raise api.DispatchError("--no-review contradicts the options for review. Leave one or the other out.")
    control = control or Control()
    task = from_one_base(task, control)
    work = briefed(task, role)  # the persona is the executor's alone
    if work.is_read_only:
        raise api.DispatchError("`solve` changes files, so it cannot be read-only. Use `dispatch route`.")
    control = open_flow("solve", work, control, category)

    # Choose everyone, and refuse whoever could not start, before anything is paid for.
    executors = choose_workers(workers, work, control)
    council = control.remember("the planners", list[str], lambda: list(planners or listed(settings().planner)))
    planning = None
    if plan and not continue_from:
        planning = Planning(task, council, executors, judge or settings().judge, plan_effort, wait_for_reset, control)
        planning.rehearse()
    required_review = None
    if review:
        fallback_reviewers = [*council, *(with_model(name, task.model) for name in executors)]
        required_review = RequiredReview(
            task, listed(reviewer), fallback_reviewers, review_effort, adversarial, control
        )
        work = replace(work, review_command=review_command(required_review.rehearse()))
    if shadow:
        rehearse_shadow_run(shadow, work, control)

    router = Router(work, executors, control, wait_for_reset=wait_for_reset, until_done=until_done)
    plan_text = _earlier_plan(control.count_earlier_sessions()) if continue_from else None
    try:
        if planning:
            router.refuse_if_all_limited()
            planner = planning.run()
            if not holds_plan(planner):
                return close_flow(_without_plan(planner), work, control)
            plan_text = planner.answer
            work = replace(work, context=paragraphs(work.context, prompt("execute", plan=quoted(plan_text))))
            router = Router(work, executors, control, wait_for_reset=wait_for_reset, until_done=until_done)
        with alongside_shadow_run(shadow, work, control):
            first = router.adopt(continue_from) if continue_from else router.run()
            verdict = _review_and_repair(first, router, required_review, rounds)
    except api.Stopped as stop:
        verdict = stopped_verdict(stop, router.latest)
    return close_flow(replace(verdict, plan=plan_text), work, control)


def _earlier_plan(sessions: list[api.Record]) -> str | None:
    plans = [record for record in sessions if record.tags.get("role") in ("planner", "judge") and holds_plan(record)]
    return plans[-1].answer if plans else None


def _review_and_repair(work: api.Record, router: Router, review: RequiredReview | None, rounds: int) -> Verdict:
    """Have the work reviewed, and then repaired until it is accepted or the rounds are used up."""
    while True:
        verdict = review.verdict_on(work) if review else Verdict.of(work)
        request = _request_for_repair(verdict)
        has_ignored_findings = work.rejection and not work.rejection.is_reworked
        if not (request and rounds) or has_ignored_findings:
            return verdict
        rounds -= 1
        work = router.follow_up(request)


def _request_for_repair(verdict: Verdict) -> str | None:
    """Word what the executor must put right, or return None if there is nothing that it could."""
    if verdict.applied and not verdict.in_place:  # by the user, so a repair would be reviewed without the rest
        return None
    if verdict.review and not verdict.review.approved:
        return prompt("repair")  # the findings go with any message to a rejected session
    if work_is_at_fault(verdict):
        return failed_check(verdict)
    return None


def _without_plan(planner: api.Record) -> Verdict:
    """Make the verdict of a solve that got no plan, with the command that would help."""
    verdict = Verdict.of(planner)
    if planner.outcome == "needs_input":
        return replace(verdict, next='dispatch solve "THE TASK, WITH THE ANSWER"')
    if planner.outcome == "killed":
        is_budget = planner.error and planner.error.kind == "budget"
        return replace(verdict, next='dispatch solve "THE TASK"' + (" --max-cost USD" if is_budget else ""))
    if not command.next_command(planner).startswith("dispatch resume"):  # a login or a model to put right
        return verdict
    if planner.outcome == "done":
        verdict = replace(verdict, outcome="worker_failed", error=api.Error("incomplete", "The planner gave no plan."))
    return replace(verdict, next='dispatch solve "THE TASK" --planner WORKER   (or --no-plan)')
