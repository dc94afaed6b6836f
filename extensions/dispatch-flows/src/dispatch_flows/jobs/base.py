"""What flows and plans have in common as jobs: a `Verdict`, and the way that it is shown."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.jobs.report import running_text, verdict_text
from dispatch_flows.running.verdict import Verdict, total_usage


class Flow(Struct, kw_only=True):
    """How a flow stands, or a plan's run."""

    schema: int = 1
    id: str
    kind: str
    title: str
    state: str  # running or finished
    pid: int | None
    repository: str
    created_at: datetime
    steps: list[api.Step]
    notes: list[str]
    verdict: Verdict | None


class JobWithVerdict(api.CompositeJob):
    verdict_type = Verdict

    def verdict(self) -> Verdict | None:
        """Return the verdict, in which a later review of its result counts."""
        verdict = self.verdict_as_decided()
        if verdict and verdict.files and (session := api.session_if_kept(verdict.id)):
            return _as_reviewed_since(verdict, session)
        return verdict

    def verdict_as_decided(self) -> Verdict | None:
        verdict = super().verdict()
        return Verdict.of(verdict, id=verdict.id or self.id) if verdict else None

    def verdict_without_result(self, outcome: api.Outcome, error: api.Error | None = None) -> Verdict:
        state, steps = self.state(), self.steps()
        return Verdict.of(
            super().verdict_without_result(outcome, error),
            flow=self.id,
            kind=state.kind,
            sessions=steps,
            total=total_usage(steps),
            notes=self.notes(),
            next="dispatch sessions" if state.request is None else f"dispatch resume {self.id}",
        )

    def record(self) -> api.Record:
        record, verdict = super().record(), self.verdict()
        return replace(record, usage=verdict.total) if verdict else record

    def steps(self) -> list[api.Step]:
        verdict = self.verdict() if self.state().verdict else None
        return verdict.sessions if verdict else super().steps()

    def summary(self) -> Flow:
        verdict, state = self.verdict(), self.state()
        return Flow(
            id=self.id,
            kind=state.kind,
            title=state.title,
            state="finished" if verdict else "running",
            pid=state.pid,
            repository=state.repository,
            created_at=state.created_at,
            steps=verdict.sessions if verdict else self.steps(),
            notes=verdict.notes if verdict else self.notes(),
            verdict=verdict,
        )

    def report(self) -> Verdict | Flow:
        return self.verdict() or self.summary()

    def text(self) -> str:
        flow = self.summary()
        if flow.verdict:
            return verdict_text(flow.verdict)
        return running_text(flow.id, f"{flow.kind}  {flow.title}", flow.steps, flow.notes)


def _as_reviewed_since(verdict: Verdict, session: api.Record) -> Verdict:
    """Take a later review into the verdict: a rejection fails the job, and an approval clears one that lacked it."""
    was_held_back = verdict.awaits_review or verdict.rejection or verdict.outcome == "rejected"
    if session.rejection and not was_held_back and verdict.applies_as_it_is:
        return replace(
            verdict,
            outcome="rejected",
            error=api.Error("review", session.rejection.reason),
            rejection=session.rejection,
            review_command=session.review_command,
            review=None,
            next=None,
        )
    if was_held_back and session.applies_as_it_is and verdict.kind != "plan":  # a plan has other tasks to answer for
        fields = {name: getattr(session, name) for name in api.Record.__struct_fields__}
        return replace(verdict, **fields, review=None, next=None)
    return verdict
