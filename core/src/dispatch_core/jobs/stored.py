"""Finding and reading a composite job, from what its folder holds."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar, Self

import msgspec
from msgspec.structs import replace

from dispatch_core.jobs.folder import JobFolder
from dispatch_core.jobs.job import Job, Progress, Step
from dispatch_core.jobs.journal import Journal
from dispatch_core.jobs.state import FORMAT, JobState, read_stored
from dispatch_core.jobs.steps import Transcripts, session_if_kept, up_to_date
from dispatch_core.operations import reading
from dispatch_core.sessions.record import Error, Outcome, Record, Sandbox, now
from dispatch_core.support import places
from dispatch_core.support.errors import DispatchError, StillRunning
from dispatch_core.support.files import read_tail
from dispatch_core.support.text import last_lines, name_some, one_line

_POLL = 0.1


class StoredJob(Job):
    """The half of `CompositeJob` that writes nothing."""

    prefix: ClassVar[str]  # of its ids, and the name of the tag that marks its sessions
    verdict_type: ClassVar[type[Record]] = Record
    state_file: ClassVar[str] = "job.json"

    def __init__(self, job_id: str) -> None:
        self.id = job_id
        self.folder = JobFolder(self.folder_of(job_id))
        self._progress: Journal[Step | str] = Journal(self.folder.path / "journal.jsonl", Step | str)

    @classmethod
    def home(cls) -> Path:
        """Return the folder that holds the jobs of this kind."""
        return places.extension_folder(cls.prefix)

    @classmethod
    def folder_of(cls, job_id: str) -> Path:
        return cls.home() / job_id

    @classmethod
    def all(cls) -> Iterator[Self]:
        """Yield the jobs of this kind, newest first."""
        for name in sorted(os.listdir(cls.home()), reverse=True):
            if job := cls.with_id(name):
                yield job

    @classmethod
    def with_id(cls, job_id: str) -> Self | None:
        """Return the job with exactly this id, which may lack its prefix."""
        suffix = job_id.removeprefix(f"{cls.prefix}-")
        if not re.fullmatch("[a-z0-9]{1,64}", suffix):
            return None
        job = cls(f"{cls.prefix}-{suffix}")
        return job if job.exists() else None

    @classmethod
    def find(cls, text: str) -> Self:
        """Return the job that a user means by an id, or by a part of one."""
        part = text.strip().lower().removeprefix(f"{cls.prefix}-")
        if exact := cls.with_id(part):
            return exact
        matches = [job for job in cls.all() if part and part in job.id.removeprefix(f"{cls.prefix}-")]
        if len(matches) > 1:
            names = name_some([job.id for job in matches])
            raise DispatchError(f"'{part}' matches several {cls.prefix}s: {names}. Give more of the id.")
        if not matches:
            raise DispatchError(f"No {cls.prefix} matches '{one_line(part)}'. `dispatch sessions` lists them.")
        return matches[0]

    @classmethod
    def of_file(cls, path: Path) -> Self | None:
        """Return the job that this file describes, for a kind that users write in files. Any id may be its path."""
        return None

    def exists(self) -> bool:
        return (self.folder.path / self.state_file).exists()

    def state(self) -> JobState:
        return read_stored(self.folder.path / self.state_file, JobState, FORMAT)

    def verdict(self) -> Record | None:
        """Return what `run` returned, `lost` if its process died first, or None while it runs."""
        is_running = self.folder.is_running()  # before reading, or a job that ends in between would look lost
        state = self.state()
        if state.verdict is not None:
            try:
                return msgspec.convert(state.verdict, self.verdict_type)
            except msgspec.ValidationError as error:
                raise DispatchError(f"{self.folder.path} is damaged ({error}). Delete it to forget the job.") from None
        if is_running:
            return None
        message = "The job's process died; its sessions and their work are kept."
        if said := last_lines(read_tail(self.folder.log, 4000), 1):
            message += f" Its log, {self.folder.log}, ends with: {said}"
        return self.verdict_without_result("lost", Error("lost", message))

    def verdict_without_result(self, outcome: Outcome, error: Error | None = None) -> Record:
        """Make the verdict of a job that has no session to show."""
        return replace(self._blank_record(), state="finished", outcome=outcome, error=error, finished_at=now())

    def record(self) -> Record:
        verdict = self.verdict()
        state = self.state()
        record = self._blank_record()
        if verdict:
            record = Record(**{name: getattr(verdict, name) for name in Record.__struct_fields__})
            if verdict.workspace and (session := session_if_kept(verdict.id)):
                record.applied, record.discarded = session.applied, session.discarded
                record.sent_to = session.sent_to
        return replace(
            record,
            id=self.id,
            title=state.title or record.title,
            repository=record.repository or state.repository,
            pid=state.pid,
            created_at=state.created_at,
            started_at=state.started_at or state.created_at,
            finished_at=state.finished_at or record.finished_at,
            tags={},
        )

    def result(self) -> str:
        verdict = self.verdict()
        if not verdict:
            raise StillRunning(f"{self.id} is still running, so it has no result yet. Run `dispatch wait {self.id}`.")
        if not verdict.workspace:
            raise DispatchError(f"{self.id} has no result. `dispatch show {self.id}` says why.")
        return verdict.id

    def steps(self) -> list[Step]:
        entries, _ = self._progress.read()
        latest = {entry.session: entry for entry in entries if isinstance(entry, Step)}
        return [up_to_date(step) for step in latest.values()]

    def notes(self) -> list[str]:
        entries, _ = self._progress.read()
        return [entry for entry in entries if isinstance(entry, str)]

    def sessions(self, state: str | None = None) -> list[Record]:
        """Return its sessions that are still kept, running ones first and then the newest."""
        return reading.sessions(tags=self.tags, state=state, limit=None)

    @property
    def tags(self) -> dict[str, str]:
        """The tags that mark a session as one of its steps."""
        return {self.prefix: self.id}

    def wait(self, timeout: float | None = None) -> Record:
        if not reading.is_released_within(self.folder.lock, timeout):
            raise StillRunning(f"{self.id} is still running. `dispatch wait {self.id}` waits on.")
        return self.record()

    def watch(self, events: bool = True) -> Iterator[Progress]:
        transcripts = Transcripts()
        offset = 0
        while True:
            is_running = self.folder.is_running()
            entries, offset = self._progress.read(offset)
            yield from transcripts.new_events()
            for entry in entries:
                yield entry
                if events and isinstance(entry, Step):
                    transcripts.follow(entry)
                    yield from transcripts.new_events()
            if not is_running:
                return
            reading.is_released_within(self.folder.lock, _POLL)

    def _blank_record(self) -> Record:
        return self.verdict_type(id=self.id, backend="none", repository="", workspace="", sandbox=Sandbox("none", None))
