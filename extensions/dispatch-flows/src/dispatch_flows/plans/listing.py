"""The plans that have been run."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from dispatch_core import api
from dispatch_flows.plans.job import PlanJob
from dispatch_flows.plans.reporting.status import PlanState
from dispatch_flows.plans.store.journal import journals


class PlanSummary(Struct, kw_only=True):
    id: str
    name: str
    title: str
    file: str
    repository: str
    running: bool
    state: PlanState
    outcome: api.Outcome | None  # of its latest run
    discarded: bool
    awaits_approval: bool
    total: int
    passed: int
    updated_at: datetime


def list_plans(discarded: bool = False) -> list[PlanSummary]:
    """List the plans that have been run, the latest first. `discarded` includes those whose progress was dropped."""
    found = []
    for journal in journals():
        with suppress(api.DispatchError, FileNotFoundError):  # damaged, or discarded meanwhile
            if journal.header_file.exists() or (discarded and journal.is_discarded()):
                found.append(_summary(PlanJob.of(journal.id)))
    return sorted(found, key=lambda summary: summary.updated_at, reverse=True)


def plans_revision() -> object:
    """Return a cheap value that differs whenever a run starts or ends, or saves anything."""
    return [(journal.id, journal.revision()) for journal in journals()]


def _summary(job: PlanJob) -> PlanSummary:
    journal, record = job.journal, job.record()
    if header := journal.read_header():
        file, total, passed = header.file, header.total, header.passed
        awaits_approval = not journal.approved().issuperset(header.awaited.values())
    else:
        last = job.status()
        file, total, passed, awaits_approval = last.file, len(last.tasks), len(last.having("passed")), False
    state: PlanState = "finished" if record.outcome else "running"
    return PlanSummary(
        id=journal.id,
        name=Path(file).name,
        title=record.title,
        file=file,
        repository=job.state().repository,
        running=not record.outcome,
        state="discarded" if record.discarded else state,
        outcome=record.outcome,
        discarded=record.discarded,
        awaits_approval=awaits_approval,
        total=total,
        passed=passed,
        updated_at=journal.saved_at(),
    )
