"""A second opinion on a session, the working tree or a branch."""

from collections.abc import Sequence

from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.briefing.roles import briefed
from dispatch_flows.running.control import Control
from dispatch_flows.running.verdict import Verdict
from dispatch_flows.settings import listed
from dispatch_flows.steps.lifecycle import close_flow, open_flow, stopped_verdict
from dispatch_flows.steps.review.change import Change, of_checkout, of_session, repository_at
from dispatch_flows.steps.review.choice import choose_reviewers
from dispatch_flows.steps.review.panel import Panel
from dispatch_flows.steps.tasks import for_reading
from dispatch_flows.steps.workers import rehearse


def review(
    task: api.Task,
    session_id: str | None = None,
    *,
    reviewers: Sequence[str] = (),
    adversarial: bool = False,
    role: str | None = None,
    control: Control | None = None,
) -> Verdict:
    """Have `task.worker` and `reviewers` review a job's result, or else the checkout. The result marks the session.

    `task.prompt` says what to look at most.
    """
    if session_id and task.base:
        raise api.DispatchError("A session is reviewed against its own base. Give an id or --base, not both.")
    control = control or Control()
    change = _change_to_review(task, session_id, control)
    task = replace(task, cwd=change.repository.root, apply=False)
    task = briefed(task, role)
    control = open_flow("review", task, control)

    subject = change.session.title if change.session else f"changes since {task.base or 'HEAD'}"
    title = task.title or f"Review: {subject}"
    reading = for_reading(task, title, title)
    workers = _reviewers([*listed(task.worker), *listed(reviewers)], change, reading, control)
    try:
        verdict = Panel(workers, reading, control, adversarial, focus=task.prompt).examine(change)
    except api.Stopped as stop:
        verdict = stopped_verdict(stop)
    return close_flow(verdict, task, control)


def _change_to_review(task: api.Task, job_id: str | None, control: Control) -> Change:
    if job_id:
        return of_session(control.remember("the session to review", api.Record, lambda: _work_of(job_id)))

    def commits_of_the_checkout() -> tuple[str, str]:
        change = of_checkout(task.folder, task.base)
        return change.base, change.commit

    base, commit = control.remember("the change to review", tuple[str, str], commits_of_the_checkout)
    return Change(repository_at(task.folder), base, commit)


def _work_of(job_id: str) -> api.Record:
    """Return the job's result. For a `verify` of a session, that session is what a rejection must mark."""
    record = api.result(job_id)
    if record.verifies and record.verifies != api.OWN_FILES:
        return api.show(record.verifies)
    return record


def _reviewers(named: list[str], change: Change, task: api.Task, control: Control) -> list[str]:
    """Return who reviews, having refused any that could not start before another is paid for."""
    workers = control.remember(
        "the reviewers", list[str], lambda: named or choose_reviewers(change.session, [], task, control)
    )
    if task.model and len(set(workers)) > 1:
        raise api.DispatchError("--model cannot serve several reviewers. Name each as WORKER:MODEL.")
    if len(workers) > 1:
        rehearse(workers, task, control)
    return workers
