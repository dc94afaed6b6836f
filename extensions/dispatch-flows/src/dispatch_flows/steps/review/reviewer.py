"""One review: asking for it, reading the answer, and marking the session that it rejects."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.briefing.prompts import paragraphs, prompt, quoted
from dispatch_flows.running.control import Control
from dispatch_flows.running.verdict import Review, Verdict
from dispatch_flows.steps.review.change import Change
from dispatch_flows.steps.review.findings import Unusable, read_review
from dispatch_flows.steps.tasks import given_to


class Reviewer(Struct):
    worker: str
    task: api.Task  # from `for_reading`
    control: Control
    adversarial: bool = False
    focus: str = ""

    def examine(self, change: Change) -> Verdict:
        """Return the reviewer's verdict, which has a `review` only if it gave a usable one."""
        work = change.session
        commit, diff = change.presented()
        tags = self.task.tags | ({"reviews": work.id} if work else {})
        task = replace(self.task, prompt=self._prompt(diff, work), base=commit, in_place=False, tags=tags)
        verdict = self._read_answer(self.control.run(given_to(self.worker, task), "reviewer"), work)
        if work and verdict.review:
            self._mark(work, verdict.review)
        return replace(verdict, next=_next_command(verdict.review, work))

    def _prompt(self, diff: str, work: api.Record | None) -> str:
        details = []
        if self.adversarial:
            details.append(prompt("review-adversarial"))
        if work:
            details.append(prompt("review-task", task=quoted(api.read_log(work.id, "prompt").text)))
        if work and work.turns > 1 and (follow_ups := paragraphs(*_follow_ups(work.id))):
            details.append(prompt("review-follow-ups", messages=quoted(follow_ups)))
        if self.focus.strip():
            details.append(prompt("review-focus", focus=self.focus))
        return prompt("review", details=paragraphs(*details, diff), form=prompt("review-form"))

    def _read_answer(self, record: api.Record, work: api.Record | None, may_ask_again: bool = True) -> Verdict:
        """Turn the reviewer's session into a verdict. If its answer cannot be used, ask once more."""
        if record.outcome not in ("done", "needs_input"):
            return Verdict.of(record)
        try:
            review = read_review(record.answer or "", record.id, work.id if work else None)
        except Unusable as problem:
            if may_ask_again:
                self.control.resume(record.id, prompt("review-again", problem=problem, form=prompt("review-form")))
                return self._read_answer(self.control.wait(record.id), work, may_ask_again=False)
            error = api.Error("incomplete", f"The reviewer's answer could not be used: {problem}")
            return Verdict.of(record, outcome="worker_failed", error=error)
        if review.approved:
            return Verdict.of(record, outcome="done", review=review)
        return Verdict.of(record, outcome="rejected", error=api.Error("review", reason_for(review)), review=review)

    def _mark(self, work: api.Record, review: Review) -> None:
        """Record a rejection on the reviewed session, and note whatever else the user should know of it."""
        note = self.control.note
        if self.control.has_changed_since(work):
            note(f"Session {work.id} has moved on since it was reviewed, so its verdict stays as it is.")
        elif not review.approved:
            outcome = self.control.reject(work.id, reason_for(review)).outcome
            if outcome != "rejected":
                note(f"Session {work.id} keeps its own outcome, {outcome}.")
        elif (error := api.show(work.id).error) and error.kind == "review":
            note(f"An earlier review rejected it, so applying it takes `dispatch apply {work.id} --force`.")


def _follow_ups(session_id: str) -> Iterator[str]:
    """Yield the user's later messages, without which a reviewer would turn down what they asked for."""
    offset = 0
    while (page := api.read_events(session_id, offset))[1] > offset:
        events, offset = page
        turns = (event for event in events if isinstance(event, api.TurnStarted))
        yield from (turn.prompt for turn in turns if turn.turn > 1 and not turn.repair)


def reason_for(rejection: Review) -> str:
    return f"{rejection.summary or rejection.findings[0].message} (dispatch show {rejection.session} --answer)"


def _next_command(review: Review | None, work: api.Record | None) -> str:
    if not review:
        return f"dispatch review {work.id} --with WORKER" if work else "dispatch review --with WORKER"
    if not work:
        return "git status" if review.approved else f"dispatch show {review.session} --answer"
    return command.next_command(api.show(work.id))
