"""One review by one or more reviewers: asking them, merging their answers, and recording the result on the session."""

import shlex
from collections.abc import Callable, Sequence
from typing import get_args

from msgspec import Struct
from msgspec.structs import astuple, replace

from dispatch_core import api, command
from dispatch_flows.briefing.prompts import prompt
from dispatch_flows.running.control import Control
from dispatch_flows.running.verdict import Finding, Opinion, Review, Verdict, worker_of
from dispatch_flows.steps.review.change import Change
from dispatch_flows.steps.review.findings import Unusable, read_review
from dispatch_flows.steps.review.request import request_for_review
from dispatch_flows.steps.tasks import given_to


class Panel(Struct):
    """Any rejection counts, and an approval needs every reviewer's."""

    workers: list[str]
    task: api.Task  # from `for_reading`
    control: Control
    adversarial: bool = False
    focus: str = ""

    def examine(self, change: Change) -> Verdict:
        """Return the verdict of the reviewer that decided. It has a `review` unless a failure left the matter open."""
        work = change.session
        commit, diff = change.presented()
        task = replace(
            self.task,
            prompt=request_for_review(diff, work, self.adversarial, self.focus),
            base=commit,
            in_place=False,
            tags=self.task.tags | ({"reviews": work.id} if work else {}),
            with_notes=not change.touches(api.NOTES),  # or the change could instruct its reviewer
        )
        sessions = self.control.start_together([given_to(name, task) for name in self.workers], "reviewer")
        answers = {record.id: self._read_answer(record, work) for record in self.control.as_they_end(sessions)}
        verdict = self._merged([answers[session] for session in sessions])
        if work and verdict.review:
            self._record(work, verdict.review)
        return replace(verdict, next=_next_command(verdict.review, work))

    def _read_answer(self, record: api.Record, work: api.Record | None, may_ask_again: bool = True) -> Verdict:
        """Turn a reviewer's session into a verdict. If its answer cannot be used, ask once more."""
        if record.outcome not in ("done", "needs_input"):
            return Verdict.of(record)
        try:
            review = read_review(record.answer or "", record.id, work.id if work else None)
        except Unusable as problem:
            if not may_ask_again:
                error = api.Error("incomplete", f"The reviewer's answer could not be used: {problem}")
                return Verdict.of(record, outcome="worker_failed", error=error)
            try:
                self.control.resume(record.id, prompt("review-again", problem=problem, form=prompt("review-form")))
            except api.Stopped as stop:  # another reviewer's rejection must still be recorded
                return Verdict.of(record, outcome=stop.outcome, error=stop.error)
            return self._read_answer(self.control.wait(record.id), work, may_ask_again=False)
        return Verdict.of(record, outcome="done", review=review)

    def _merged(self, answers: list[Verdict]) -> Verdict:
        usable = [(answer, answer.review) for answer in answers if answer.review]
        failed = [answer for answer in answers if not answer.review]
        rejecting = [(answer, review) for answer, review in usable if not review.approved]
        if not rejecting and failed:
            return failed[0]
        if not rejecting and len(answers) < len(self.workers):  # the flow was stopped before all had started
            raise api.Stopped(self.control.stopped or api.Error("user", "It was stopped before every reviewer began."))
        for answer in failed:
            self.control.note(f"The reviewer {worker_of(answer)} gave no opinion ({answer.outcome}).")

        deciding, review = (rejecting or usable)[0]
        opinions = [Opinion(worker_of(answer), own.session, own.approved, own.summary) for answer, own in usable]
        review = replace(review, findings=_all_findings([own for _, own in usable]), opinions=opinions)
        if len(self.workers) > 1:
            review.summary = " ".join(
                f"{one.worker}: {one.summary}" for one in opinions if one.approved == review.approved
            )
        if review.approved:
            return replace(deciding, review=review)
        return replace(deciding, outcome="rejected", error=api.Error("review", _reason_for(review)), review=review)

    def _record(self, work: api.Record, review: Review) -> None:
        """Record the result on the reviewed session, and note whatever else the user should know of it."""
        control = self.control
        if not control.remember("whether the session is kept", bool, lambda: bool(api.session_if_kept(work.id))):
            return
        has_moved_on = control.has_changed_since(work)
        if not review.approved:
            rejection = api.Rejection(_reason_for(review), review.findings, review.session)
            again = review_command(self.workers)
            marked = self._mark(lambda: api.reject(work.id, rejection, commit=work.commit, review_command=again))
            if has_moved_on:
                control.note(f"Session {work.id} has moved on since it was reviewed. The rejection holds for it too.")
            elif marked.outcome != "rejected":
                control.note(f"Session {work.id} keeps its own outcome, {marked.outcome}.")
        elif has_moved_on:
            control.note(f"Session {work.id} has moved on since it was reviewed, so the approval does not count.")
        elif control.remember("whether it was rejected meanwhile", bool, lambda: _is_rejected_since(work)):
            control.note(f"Another review has rejected session {work.id} meanwhile, and that stands.")
        else:
            self._mark(lambda: api.approve(work.id, commit=work.commit))

    def _mark(self, record_review: Callable[[], api.Record]) -> api.Record:
        return self.control.count(self.control.remember("the marked session", api.Record, record_review))


def review_command(reviewers: Sequence[str]) -> str:
    """Return the command that has a session reviewed again, with `{id}` for its id."""
    return "dispatch review {id}" + "".join(f" --with {shlex.quote(name)}" for name in reviewers)


def _is_rejected_since(work: api.Record) -> bool:
    return api.show(work.id).rejection not in (None, work.rejection)


def _all_findings(reviews: list[Review]) -> list[Finding]:
    """Merge the findings, gravest first. One that several reviewers gave word for word is listed once."""
    distinct = {astuple(finding): finding for review in reviews for finding in review.findings}
    return sorted(distinct.values(), key=lambda finding: get_args(api.Severity).index(finding.severity))


def _reason_for(rejection: Review) -> str:
    return f"{rejection.summary or rejection.findings[0].message} (dispatch show {rejection.session} --answer)"


def _next_command(review: Review | None, work: api.Record | None) -> str:
    if not review:
        return f"dispatch review {work.id} --with WORKER" if work else "dispatch review --with WORKER"
    if not work:
        return "git status" if review.approved else f"dispatch show {review.session} --answer"
    current = api.session_if_kept(work.id)
    return command.next_command(current) if current else "dispatch sessions"
