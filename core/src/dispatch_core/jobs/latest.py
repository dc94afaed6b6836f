"""The job that is meant when a command is given `last`, or no id."""

from pathlib import Path
from typing import Literal

from dispatch_core.jobs.listing import each_job
from dispatch_core.sessions.record import Record
from dispatch_core.support.errors import DispatchError

# `work` leaves out the checks that `dispatch verify` makes. `changes` also leaves out questions and reviews.
Among = Literal["all", "work", "changes"]


def jobs_here(among: Among) -> list[Record]:
    """List the jobs of the repository that holds the current folder. The one last started or resumed comes first."""
    folder = Path.cwd().resolve()
    root = next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)
    records = [listed.record for listed in each_job(repository=folder)]
    if root:  # a job that ran in a folder above belongs to another project
        records = [record for record in records if Path(record.repository) == root]
    if among != "all":
        records = [record for record in records if not record.verifies]
    if among == "changes":
        records = [record for record in records if record.sandbox.mode != "read-only"]
    if not records:
        what = "job that could change files" if among == "changes" else "job"
        raise DispatchError(f"No {what} has run in {root or folder}. {_how_to_find_one()}")
    return sorted(records, key=lambda record: record.started_at, reverse=True)


def _how_to_find_one() -> str:
    for record in (listed.record for listed in each_job()):
        if record.has_unapplied_work and not Path(record.repository).exists():
            return f"If this project was moved here from {record.repository}, give the id of its job: {record.id}"
    return "Give an id: `dispatch sessions` lists them."


def open_jobs(records: list[Record]) -> list[Record]:
    """Return those that are still running or hold unapplied work, between which a command must not guess."""
    by_work: dict[str, Record] = {}  # two jobs may have one result
    for record in records:
        if record.state != "finished" or (record.has_unapplied_work and not record.sent_to):
            by_work.setdefault(record.patch or record.id, record)
    return list(by_work.values())
