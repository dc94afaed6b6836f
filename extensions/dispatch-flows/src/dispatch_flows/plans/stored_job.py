"""Finding a plan's job, and reading its latest run and its result."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.jobs.base import JobWithVerdict
from dispatch_flows.plans.file.identity import identify
from dispatch_flows.plans.file.reading import plan_as_run
from dispatch_flows.plans.file.snapshot import has_file_changed, read_snapshot
from dispatch_flows.plans.reporting.status import PlanStatus, status_of
from dispatch_flows.plans.reporting.text import plan_text
from dispatch_flows.plans.running.run import RunOptions, verdict_of_plan
from dispatch_flows.plans.state.outcomes import take_back_rejected
from dispatch_flows.plans.state.parts import parts_of
from dispatch_flows.plans.store.journal import PlanJournal
from dispatch_flows.running.verdict import Verdict


class PlanRequest(Struct):
    """A `plan run`, as it is stored."""

    file: str
    options: RunOptions
    # Ids sort by age, so the sessions after this one are those that --max-cost covers, however often it is resumed.
    began: str = field(default_factory=api.new_id)
    keeps_to_snapshot: bool = False  # it goes on with the plan as it was last run, whatever the file says

    def plain(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))


class StoredPlan(JobWithVerdict):
    """The half of `PlanJob` that writes nothing."""

    prefix = "plan"
    kept = None  # a plan stays until it is discarded
    starts_sessions = False  # it may stop for an approval before its first

    @classmethod
    def of(cls, plan_id: str) -> Self:
        return cls(f"plan-{PlanJournal(plan_id).id}")

    @classmethod
    def of_file(cls, path: Path) -> Self | None:
        with suppress(api.DispatchError, OSError, ValueError):  # outside git, or no path at all
            if (job := cls.of(identify(path)[0])).exists():
                return job
        if path.suffix.lower() == ".toml" and os.path.isfile(path):
            raise api.DispatchError(f"{path} has not been run here. `dispatch plan run` runs it.")
        return None

    @classmethod
    def home(cls) -> Path:
        return api.extension_folder("plans")

    @classmethod
    def folder_of(cls, job_id: str) -> Path:
        return cls.home() / job_id.removeprefix("plan-")

    @property
    def plan_id(self) -> str:
        return self.id.removeprefix("plan-")

    @property
    def tags(self) -> dict[str, str]:
        return {"plan": self.plan_id}

    @property
    def journal(self) -> PlanJournal:
        return PlanJournal(self.plan_id)

    # Reading. The first release kept only the journal, so for its plans the rest is worked out from that.

    def exists(self) -> bool:
        return super().exists() or (self.folder.path / "plan.json").exists()

    def state(self) -> api.JobState:
        header = None if super().exists() else self.journal.read_header()
        if not header:
            return super().state()
        state = self.describe(PlanRequest(header.file, RunOptions()).plain(), Path(header.file).name)
        return replace(state, repository=header.repository, cwd=header.repository, created_at=self.journal.saved_at())

    def verdict(self) -> Verdict | None:
        if super().exists() or self.folder.is_running():
            return super().verdict()
        try:
            verdict = verdict_of_plan(plan_as_run(self.plan_id), stopped=None)
        except api.DispatchError as error:  # its file is gone, or no longer valid
            return self.verdict_without_result("lost", api.Error("lost", str(error)))
        return replace(verdict, id=verdict.id or self.id)

    def record(self) -> api.Record:
        record = super().record()
        return replace(record, discarded=True) if record.outcome and self.journal.is_discarded() else record

    def status(self) -> PlanStatus:
        """Return how its latest run stands, with its tasks as they were then."""
        journal = self.journal
        if journal.is_discarded():
            return api.read_stored(journal.last_status_file, PlanStatus, 1)
        plan = plan_as_run(self.plan_id)
        status = status_of(plan)
        status.file_changed = has_file_changed(plan)
        verdict = super().verdict() if super().exists() and not status.running else None
        if verdict and _was_cut_short(verdict) and not status.succeeded:
            status.end_as(verdict.outcome, verdict.error)
        if verdict and self.record().discarded:  # its merged result, by that session's own id
            status.state, status.discarded = "discarded", True
        return status

    def text(self) -> str:
        try:
            status = self.status()
        except api.DispatchError:  # it has only just started, or the first release ran it and its file is gone
            return super().text()
        return command.printable(plan_text(status, self.record().apply_error))

    # Its result

    def parts(self) -> list[api.Part]:
        merge = api.show(self.result())
        return [] if merge.discarded or self.journal.is_discarded() else parts_of(plan_as_run(self.plan_id), merge)

    def objection(self, session: api.Record) -> str | None:
        if "merge" not in session.tags:
            return None
        if "partial" in session.tags:
            return f"Session {session.id} holds the work of only {session.tags['partial']} tasks of {self.id}."
        if rejected := take_back_rejected(self.journal.read_attempts()):
            return f"A reviewer has rejected the work of {command.name_some([one.task for one in rejected])}."
        return None

    def apply_warnings(self, session: api.Record) -> list[str]:
        plan = read_snapshot(self.journal)
        if plan and "merge" in session.tags and plan.file.exists() and has_file_changed(plan):
            return [f"{plan.file.name} has been edited since. This is the work of the plan as it was run."]
        return []


def _was_cut_short(verdict: Verdict) -> bool:
    """Say whether a run ended for a reason that none of its tasks shows: a stop, its budget, or a crash."""
    is_crash = not verdict.workspace and verdict.error is not None and verdict.error.kind == "crash"
    return verdict.outcome in ("killed", "lost") or is_crash
