"""Reading one job of any kind."""

from functools import partial
from typing import Annotated

from msgspec import Meta

from dispatch_core import api, command
from dispatch_dashboard.reading.highlight import highlight
from dispatch_dashboard.reading.pages import Offset, Page, read_page
from dispatch_dashboard.reading.patch import read_lines
from dispatch_dashboard.reading.rows import job_row, row_of, step_row
from dispatch_dashboard.reading.stamps import jobs_stamp, stamp
from dispatch_dashboard.review.approvals import approval_of
from dispatch_dashboard.review.comments import comments_on
from dispatch_dashboard.review.notes import notes_on
from dispatch_dashboard.routes.terminal import terminal_of
from dispatch_dashboard.server.changes import Probe, Topics
from dispatch_dashboard.server.endpoints import get

_SHOWN_BYTES = 100_000


def session(session_id: str) -> object:
    """Describe a job of any kind. Its `work` is the session that holds its result, as that is now."""
    job = api.find_job(session_id)
    seen = api.revision_of(job.id)  # before the records, so that a change in between refuses an action
    record = job.record()
    described: dict[str, object] = {"seen": seen, "refusal": _why_not_accepted(job.id)}
    described["problems"] = command.problems(record)
    if not isinstance(job, api.CompositeJob):
        return described | {"row": row_of(record), "work": _work(record), "job": _job_of(record)}
    result = api.session_if_kept(_result_of(job))
    return described | {
        "row": job_row(job, record),
        "record": record,
        "work": result and _work(result),
        "steps": list(map(step_row, job.steps())),
        "notes": job.notes()[-200:],
    }


def _work(record: api.Record) -> object:
    record.answer = record.answer and command.printable(command.clip(record.answer, _SHOWN_BYTES))
    return {
        "record": record,
        "summary": command.evidence_summary(record) if record.evidence else [],
        "notes": notes_on(record, approval_of(record)),
        "comments": comments_on(record.id),
        "prompt": _prompt(record.id),
        "verify_log": _verify_log(record),
        "terminal": terminal_of(record.id),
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


def _verify_log(record: api.Record) -> str | None:
    if not (record.verify.log or record.state == "verifying"):  # the stored log is another turn's
        return command.printable(record.verify.tail or "")
    excerpt = api.read_log(record.id, "verify", _SHOWN_BYTES, from_end=True)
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


def report(session_id: str) -> object:
    """Return what `dispatch show --json` prints, such as the table of a bench."""
    return api.find_job(session_id).report()


def _probe(session_id: str) -> Probe:
    job = api.find_job(session_id)
    if isinstance(job, api.CompositeJob):
        folder = job.folder
        return lambda: (folder.is_running(), api.revision(), set(map(stamp, folder.path.iterdir())))
    return lambda: (api.session_revision(job.id), jobs_stamp())  # a review's findings are in the review's job


ROUTES = [
    get("/sessions/{session_id}", session),
    *(get(f"/sessions/{{session_id}}/{read.__name__}", read) for read in (events, diff, report)),
]
TOPICS: Topics = {"session": _probe}
