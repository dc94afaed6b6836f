"""Listing jobs. A job that is made of sessions is one entry, and its steps are none."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from dispatch_core.jobs.kinds import job_of, load_kind
from dispatch_core.operations import reading
from dispatch_core.sessions.record import Record
from dispatch_core.support import places
from dispatch_core.support.errors import DispatchError

if TYPE_CHECKING:
    from dispatch_core.jobs.composite import CompositeJob


class ListedJob(Struct):
    kind: str  # `session`, or the word that another kind gives
    record: Record


def running_job_ids() -> list[str]:
    """Return the ids of the composite jobs that have not been seen to finish."""
    try:
        return sorted((name for name in os.listdir(places.state() / "live") if "-" in name), reverse=True)
    except FileNotFoundError:
        return []


def each_job(
    *,
    backend: str | None = None,
    repository: str | Path | None = None,
    state: str | None = None,
    parent: str | None = None,
) -> Iterator[ListedJob]:
    """Yield running jobs first, then the newest. A job fits `backend` and `parent` if one of its sessions does."""
    seen = set()
    if not (backend or parent):  # these may have no session yet
        folder = Path(repository).expanduser().resolve() if repository else None
        for listed in _running_jobs():
            is_here = not folder or folder.is_relative_to(listed.record.repository)
            if is_here and _is_in_state(listed.record, state):
                seen.add(listed.record.id)
                yield listed

    # A step's outcome says nothing of its job's, but a job with a worker at work is worth showing as running.
    live_state = state if state in reading.LIVE_STATES else None
    for session in reading.each_session(backend=backend, repository=repository, state=live_state, parent=parent):
        listed = ListedJob("session", session)
        with suppress(DispatchError, FileNotFoundError):  # its job cannot be read, so it stands for itself
            if job := job_of(session):
                if job.id in seen:
                    continue
                listed = _listed(job)
                seen.add(job.id)
        if live_state or _is_in_state(listed.record, state):
            yield listed


def _running_jobs() -> Iterator[ListedJob]:
    for job_id in running_job_ids():
        with suppress(DispatchError, FileNotFoundError):
            job = load_kind(job_id.partition("-")[0])(job_id)
            if job.folder.is_running():
                yield _listed(job)
            else:  # its process died
                (places.state() / "live" / job_id).unlink()


def _listed(job: "CompositeJob") -> ListedJob:
    return ListedJob(job.state().kind, job.record())


def _is_in_state(record: Record, state: str | None) -> bool:
    return state in (None, record.state, record.outcome)
