"""The review that stands between an executor's work and a pass."""

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.running.control import Control
from dispatch_flows.running.verdict import Review, Verdict, worker_of
from dispatch_flows.steps.lifecycle import left_to_the_user
from dispatch_flows.steps.review.change import Change, of_session, repository_at
from dispatch_flows.steps.review.choice import choose_reviewer
from dispatch_flows.steps.review.reviewer import Reviewer, reason_for
from dispatch_flows.steps.tasks import for_reading
from dispatch_flows.steps.workers import rehearse


class RequiredReview(Struct):
    task: api.Task
    reviewer: str | None
    fallback_reviewers: list[str]  # besides the pool, if no reviewer is named
    effort: str | None
    adversarial: bool
    control: Control
    rejections: dict[str, Review] = {}  # by the tree that was rejected

    def rehearse(self) -> None:
        repository_at(self.task.folder)
        rehearse([self._choose_reviewer(None)], self._reading_task(), self.control)

    def verdict_on(self, work: api.Record) -> Verdict:
        """Have the work reviewed. Without a usable review it takes the reviewer's failure, so it is not applied."""
        change = of_session(work)
        if earlier := self.rejections.get(change.tree):
            # Asking again about the same files would only fish for another opinion.
            self.control.note("The repair left the files as they were rejected, so the rejection stands.")
            return Verdict.of(self.control.reject(work.id, reason_for(earlier)), review=earlier)

        reviewed = self._review(change)
        if not reviewed.review:
            cause = reviewed.error or api.Error("crash", str(reviewed.outcome))
            message = f"The work is not reviewed, as {worker_of(reviewed)} failed. {cause.message}"
            return Verdict.of(work, outcome=reviewed.outcome, error=replace(cause, message=message), next=reviewed.next)
        if self.control.has_changed_since(work):
            return left_to_the_user(work)
        if not reviewed.review.approved:
            self.rejections[change.tree] = reviewed.review
        marked = self.control.remember("the reviewed session", api.Record, lambda: api.show(work.id))
        return Verdict.of(marked, review=reviewed.review)

    def _review(self, change: Change) -> Verdict:
        """Return the reviewer's verdict, or another's if the first is at its limit."""
        reviewer = Reviewer(self._reviewer_for(change), self._reading_task(), self.control, self.adversarial)
        verdict = reviewer.examine(change)
        if verdict.outcome == "limited" and (other := self._reviewer_for(change)) != reviewer.worker:
            self.control.note(f"{reviewer.worker} is limited, so {other} reviews.")
            return replace(reviewer, worker=other).examine(change)
        return verdict

    def _reviewer_for(self, change: Change) -> str:
        return self.control.remember("the reviewer", str, lambda: self._choose_reviewer(change.session))

    def _choose_reviewer(self, work: api.Record | None) -> str:
        return self.reviewer or choose_reviewer(work, self.fallback_reviewers, self._reading_task(), self.control)

    def _reading_task(self) -> api.Task:
        title = f"Review: {self.task.headline}"
        return replace(for_reading(self.task, title, title), model=None, effort=self.effort)
