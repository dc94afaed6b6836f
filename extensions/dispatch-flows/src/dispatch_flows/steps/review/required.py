"""The review that stands between an executor's work and a pass."""

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.running.control import Control
from dispatch_flows.running.verdict import Review, Verdict, worker_of
from dispatch_flows.steps.lifecycle import left_to_the_user
from dispatch_flows.steps.review.change import Change, of_session, repository_at
from dispatch_flows.steps.review.choice import choose_reviewers
from dispatch_flows.steps.review.panel import Panel
from dispatch_flows.steps.tasks import for_reading
from dispatch_flows.steps.workers import rehearse


class RequiredReview(Struct):
    task: api.Task
    reviewers: list[str]
    fallback_reviewers: list[str]  # besides the pool, if no reviewer is named
    effort: str | None
    adversarial: bool
    control: Control

    def rehearse(self) -> list[str]:
        """Refuse a reviewer that could not start. Returns those who would review now."""
        repository_at(self.task.folder)
        reviewers = self._choose_reviewers(None)
        rehearse(reviewers, self._reading_task(), self.control)
        return reviewers

    def verdict_on(self, work: api.Record) -> Verdict:
        """Have the work reviewed, if verify accepts it. Without a usable review it takes the reviewer's failure."""
        if not (work.files and (work.succeeded or work.outcome in ("rejected", "checks_changed"))):
            return Verdict.of(work)
        if (rejection := work.rejection) and not rejection.is_reworked:
            # Asking again about the same files would only fish for another opinion.
            self.control.note("The files are as they were when they were rejected, so the rejection stands.")
            earlier = Review(False, rejection.reason, rejection.findings, rejection.session or "", work.id)
            return Verdict.of(work, review=earlier)

        reviewed = self._review(of_session(work))
        if not reviewed.review:
            cause = reviewed.error or api.Error("crash", str(reviewed.outcome))
            message = f"The work is not reviewed, as {worker_of(reviewed)} failed. {cause.message}"
            return Verdict.of(work, outcome=reviewed.outcome, error=replace(cause, message=message), next=reviewed.next)
        if self.control.has_changed_since(work):
            return left_to_the_user(work)
        marked = self.control.remember("the reviewed session", api.Record, lambda: api.show(work.id))
        return Verdict.of(marked, review=reviewed.review)

    def _review(self, change: Change) -> Verdict:
        """Return the reviewers' verdict, or another's if the one that was chosen is at its limit."""
        panel = Panel(self._reviewers_for(change), self._reading_task(), self.control, self.adversarial)
        verdict = panel.examine(change)
        if verdict.outcome == "limited" and (others := self._reviewers_for(change)) != panel.workers:
            self.control.note(f"{worker_of(verdict)} is limited, so {others[0]} reviews.")
            return replace(panel, workers=others).examine(change)
        return verdict

    def _reviewers_for(self, change: Change) -> list[str]:
        return self.control.remember("the reviewers", list[str], lambda: self._choose_reviewers(change.session))

    def _choose_reviewers(self, work: api.Record | None) -> list[str]:
        return self.reviewers or choose_reviewers(work, self.fallback_reviewers, self._reading_task(), self.control)

    def _reading_task(self) -> api.Task:
        title = f"Review: {self.task.headline}"
        return replace(for_reading(self.task, title, title), model=None, effort=self.effort)
