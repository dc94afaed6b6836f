"""One job of any kind, and what can be done with it."""

from functools import partial
from typing import Annotated

from msgspec import Meta

from dispatch_core import api, command
from dispatch_dashboard.reading.highlight import highlight
from dispatch_dashboard.reading.index import row_of
from dispatch_dashboard.reading.pages import Offset, Page, read_page
from dispatch_dashboard.reading.patch import read_lines
from dispatch_dashboard.server.changes import Probe, Topics
from dispatch_dashboard.server.endpoints import get, post

_SHOWN_BYTES = 100_000


def session(session_id: str) -> object:
    """Describe a job of any kind. One that is made of sessions shows the prompt and log of its result."""
    job = api.find_job(session_id)
    record, result = job.record(), _result_of(job)
    record.answer = record.answer and command.printable(command.clip(record.answer, _SHOWN_BYTES))
    return {
        "record": record,
        "row": row_of(record),
        "evidence": command.evidence_summary(record) if record.evidence else [],
        "problems": command.problems(record),
        "prompt": _prompt(result) if result else record.title,
        "verify_log": _verify_log(result, record) if result else None,
        "refusal": _why_not_accepted(job.id),
        "job": _job_of(record),
        "steps": job.steps() if isinstance(job, api.CompositeJob) else None,
    }


def _result_of(job: api.Job) -> str | None:
    """Return the id of the session that holds the job's result, if there is one and it is still kept."""
    try:
        return api.result(job.id).id
    except api.DispatchError:
        return None


def _job_of(record: api.Record) -> str | None:
    try:
        job = api.job_of(record)
    except api.DispatchError:
        return None
    return job.id if job else None


def _why_not_accepted(job_id: str) -> str | None:
    try:
        api.require_accepted(job_id)
    except api.NotAccepted as refusal:
        return refusal.reason
    except api.DispatchError:  # it has no result to apply
        pass
    return None


def _prompt(session_id: str) -> str | None:
    excerpt = api.read_log(session_id, "prompt", _SHOWN_BYTES)
    text = command.printable(excerpt.text)
    if excerpt.left_out:
        return f"{text}\n[{excerpt.left_out:,} more bytes are in {excerpt.path}]"
    return text or None


def _verify_log(session_id: str, record: api.Record) -> str | None:
    if not (record.verify.log or record.state == "verifying"):  # the stored log is another turn's
        return command.printable(record.verify.tail or "")
    excerpt = api.read_log(session_id, "verify", _SHOWN_BYTES, from_end=True)
    text = command.printable(command.without_colour(excerpt.text))
    if excerpt.left_out:
        return f"[{excerpt.left_out:,} more bytes are in {excerpt.path}]\n{text}"
    return text or None


def events(session_id: str, after: Offset | None = None, before: Offset | None = None) -> Page:
    result = _result_of(api.find_job(session_id))
    if not result:
        return Page([], 0, 0, 0)
    return read_page(partial(api.event_offset, result), partial(api.read_events, result), after, before)


def diff(session_id: str, path: str, skip: Annotated[int, Meta(ge=0, le=1 << 31)] = 0) -> object:
    paths, patch = [file.path for file in api.result(session_id).files], api.diff(session_id)
    if not patch or path not in paths:
        raise api.DispatchError(f"The session no longer changes {path}.")
    lines, more = read_lines(patch, paths.index(path), skip)
    highlight(lines, path)
    return {"lines": lines, "more": more}


# Wrapped, so that a request can reach none of the other options.


def kill(session_id: str) -> api.Record:
    return api.kill(session_id)


def resume(session_id: str, text: str | None = None) -> api.Record:
    return api.resume(session_id, text)


def apply(session_id: str, commit: str, force: bool = False) -> api.Record:
    _require_seen(session_id, commit)
    return api.apply(session_id, force=force)


def discard(session_id: str, commit: str | None) -> api.Record:
    _require_seen(session_id, commit)
    return api.discard(session_id)


def _require_seen(session_id: str, commit: str | None) -> None:
    """Refuse unless the work is still `commit`, whose diff the page showed."""
    job = api.find_job(session_id)
    if api.show(_result_of(job) or job.id).commit != commit:
        raise api.DispatchError("The work has changed since you looked at it. Read the diff again.")


def _probe(session_id: str) -> Probe:
    job = api.find_job(session_id)
    if isinstance(job, api.CompositeJob):
        return lambda: (job.folder.is_running(), api.revision())
    return partial(api.session_revision, job.id)


ROUTES = [
    get("/sessions/{session_id}", session),
    *(get(f"/sessions/{{session_id}}/{read.__name__}", read) for read in (events, diff)),
    *(post(f"/sessions/{{session_id}}/{act.__name__}", act) for act in (kill, resume, apply, discard)),
]
TOPICS: Topics = {"session": _probe}
