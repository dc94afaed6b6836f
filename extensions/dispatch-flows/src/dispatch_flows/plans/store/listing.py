"""The plans that have been run."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from dispatch_core import api
from dispatch_flows.plans.store.journal import Header, PlanJournal, journals


class PlanSummary(Struct, kw_only=True):
    id: str
    name: str
    file: str
    repository: str
    running: bool
    total: int
    passed: int
    updated_at: datetime


def list_plans() -> list[PlanSummary]:
    """List the plans that have been run, the latest first."""
    found = []
    for journal in journals():
        with suppress(api.DispatchError, FileNotFoundError):  # damaged, or discarded meanwhile
            if header := journal.read_header():
                found.append(_summary(journal, header))
    return sorted(found, key=lambda summary: summary.updated_at, reverse=True)


def plans_revision() -> object:
    """Return a cheap value that differs whenever a run starts or ends, or saves anything."""
    return [(journal.id, journal.revision()) for journal in journals()]


def _summary(journal: PlanJournal, header: Header) -> PlanSummary:
    return PlanSummary(
        id=journal.id,
        name=Path(header.file).name,
        file=header.file,
        repository=header.repository,
        running=journal.folder.is_running(),
        total=header.total,
        passed=header.passed,
        updated_at=journal.saved_at(),
    )
