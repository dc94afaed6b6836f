"""From an id to its job. An id with no prefix is a session's; extensions register the other kinds by their prefix."""

from pathlib import Path
from typing import TYPE_CHECKING, cast

from dispatch_core.jobs.job import Job
from dispatch_core.jobs.session import SessionJob
from dispatch_core.sessions.record import Record
from dispatch_core.sessions.store import find_session
from dispatch_core.support import entry_points
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.text import one_line

if TYPE_CHECKING:
    from dispatch_core.jobs.composite import CompositeJob


def prefixes() -> list[str]:
    return sorted(entry_points.offered("jobs"))


def load_kind(prefix: str) -> "type[CompositeJob]":
    target = entry_points.offered("jobs").get(prefix)
    if not target:
        advice = entry_points.install_hint("jobs", prefix) or "`dispatch sessions` lists the ids."
        raise DispatchError(f"No installed package has ids that begin with '{one_line(prefix, 40)}-'. {advice}")
    try:
        kind = cast("type[CompositeJob]", entry_points.load(target))
        declared = kind.prefix
    except Exception as error:
        raise DispatchError(f"Jobs of the kind '{prefix}' are broken: {error!r}. Upgrade or fix {target}.") from None
    if declared != prefix:
        raise DispatchError(f"{target} is registered as '{prefix}', but its prefix is '{declared}'. Make them agree.")
    return kind


def composite_job(job_id: str) -> "CompositeJob":
    """Return the job that has this whole id, prefix included, without looking whether it exists."""
    return load_kind(job_id.partition("-")[0])(job_id)


def is_last(job_id: str) -> bool:
    return job_id.strip().lower() == "last"


def find_job(job_id: str) -> Job:
    """Return the job that has this id, the only one whose id holds this text, or for `last` the latest one here.

    A job that is written in a file, as a plan is, can also be named by that file.
    """
    if is_last(job_id):
        from dispatch_core.jobs.latest import jobs_here  # which lists jobs through this module

        job_id = jobs_here("work")[0].id
    if "." in job_id or "/" in job_id:  # which no id has
        return _job_of_file(Path(job_id))
    prefix, dash, _ = job_id.strip().lower().partition("-")
    if prefix and dash:
        return load_kind(prefix).find(job_id)
    return SessionJob(find_session(job_id))


def _job_of_file(path: Path) -> Job:
    for prefix in prefixes():
        if job := load_kind(prefix).of_file(path):
            return job
    raise DispatchError(f"No job has the id or the file '{one_line(str(path))}'. `dispatch sessions` lists them.")


def job_of(session: Record) -> "CompositeJob | None":
    """Return the job that this session is a step of. A step has a tag that is named after the job's kind."""
    if not session.tags:
        return None
    for prefix in prefixes():
        if prefix in session.tags and (job := load_kind(prefix).with_id(session.tags[prefix])):
            return job
    return None
