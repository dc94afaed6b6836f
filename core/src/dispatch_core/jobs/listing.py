"""Listing jobs. A job that is made of sessions is one entry, which covers them until one is resumed later."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from dispatch_core.jobs.kinds import composite_job, job_of, load_kind, prefixes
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
    seen: set[str] = set()
    folder = Path(repository).expanduser().resolve() if repository else None

    def fitting(jobs: Iterator[ListedJob]) -> Iterator[ListedJob]:
        for listed in jobs:
            is_here = not folder or folder.is_relative_to(listed.record.repository)
            if is_here and _is_in_state(listed.record, state) and listed.record.id not in seen:
                seen.add(listed.record.id)
                yield listed

    without_sessions = []
    if not (backend or parent):
        yield from fitting(_running_jobs())  # these may have no session yet
        without_sessions = _ids_without_sessions()

    # A step's outcome says nothing of its job's, but a job with a worker at work is worth showing as running.
    live_state = state if state in reading.LIVE_STATES else None
    for session in reading.each_session(backend=backend, repository=repository, state=live_state, parent=parent):
        if session.state == "finished":
            yield from fitting(_take_newer(without_sessions, session.id))
        for listed in _entries_for(session, seen):
            seen.add(listed.record.id)
            if live_state or _is_in_state(listed.record, state):
                yield listed
    yield from fitting(_take_newer(without_sessions, ""))


def _entries_for(session: Record, seen: set[str]) -> list[ListedJob]:
    """Return the entries that a session adds: its job's unless that was seen, and its own unless the job covers it."""
    own = ListedJob("session", session)
    try:
        job = job_of(session)
        if not job:
            return [own]
        entries = [own] if _was_resumed_after(job, session) else []
        if job.id not in seen:
            entries.append(_listed(job))
    except (DispatchError, FileNotFoundError):  # its job cannot be read
        return [own]
    return entries


def _was_resumed_after(job: "CompositeJob", session: Record) -> bool:
    """Say whether the session has had a turn since the job ended, of which the job's verdict says nothing."""
    if session.turns < 2:
        return False
    ended_at = job.state().finished_at
    return ended_at is not None and session.started_at > ended_at


def composite_jobs() -> list["CompositeJob"]:
    """Return the jobs of every installed kind that is made of sessions. This reads no session."""
    found: list[CompositeJob] = []
    for prefix in prefixes():
        with suppress(DispatchError):  # a broken kind harms only itself
            found += load_kind(prefix).all()
    return found


def _ids_without_sessions() -> list[tuple[str, str]]:
    """Return, oldest first, each job whose kind may start no session: an id that dates its start, and its own."""
    found = []
    with suppress(FileNotFoundError):
        for marker in (places.state() / "listed").iterdir():
            with suppress(FileNotFoundError):
                found.append((marker.read_text() or marker.name.partition("-")[2], marker.name))
    return sorted(found)


def _take_newer(job_ids: list[tuple[str, str]], session_id: str) -> Iterator[ListedJob]:
    """Take from the end of the list each job that is newer than the session."""
    while job_ids and job_ids[-1][0] > session_id:
        _, job_id = job_ids.pop()
        with suppress(DispatchError, FileNotFoundError):
            job = composite_job(job_id)
            if job.exists():
                yield _listed(job)
            else:  # refused or pruned
                (places.state() / "listed" / job_id).unlink()


def _running_jobs() -> Iterator[ListedJob]:
    for job_id in running_job_ids():
        with suppress(DispatchError, FileNotFoundError):
            job = composite_job(job_id)
            if job.folder.is_running():
                yield _listed(job)
            else:  # its process died
                (places.state() / "live" / job_id).unlink()


def _listed(job: "CompositeJob") -> ListedJob:
    return ListedJob(job.state().kind, job.record())


def _is_in_state(record: Record, state: str | None) -> bool:
    return state in (None, record.state, record.outcome)
