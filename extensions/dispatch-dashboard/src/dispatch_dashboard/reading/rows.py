"""A job as one row of a list. Its words are chosen here, so that a search finds whatever the row shows."""

from contextlib import suppress
from datetime import datetime
from typing import Literal

from msgspec import Struct

from dispatch_core import api, command

Group = Literal["running", "waiting", "failed", "closed"]
Tone = Literal["live", "good", "plain", "warn", "bad", "quiet"]
Mark = tuple[Tone, str]

_WORKER_TONES: dict[api.Outcome | None, Tone] = {
    "worker_failed": "bad", "lost": "bad", "rejected": "bad",
    "timed_out": "warn", "limited": "warn", "needs_input": "warn", "out_of_scope": "warn",
    "killed": "quiet", "no_change": "quiet",
}  # fmt: skip
_VERDICT_TONES: dict[api.Outcome | None, Tone] = {
    "passed": "good", "done": "plain", "unproven": "warn", "checks_changed": "warn",
    "suspect": "bad", "verify_failed": "bad",
}  # fmt: skip


class Row(Struct, gc=False):
    id: str
    kind: str  # `session`, or the word that another kind of job gives
    title: str
    backend: str
    worker: str
    repository: str
    parent: str | None
    group: Group
    state_mark: Mark
    verify_mark: Mark | None
    fate: str | None  # what became of its change
    step: str | None  # what it is doing, or why it stopped
    files: int
    added: int
    removed: int
    spent: str | None
    started_at: datetime
    finished_at: datetime | None


def row_of(record: api.Record, kind: str = "session") -> Row:
    """Make a job's row. A session has a mark for its worker and one for verify, and any other job only its outcome.

    The verify of a job that failed may well have passed, on the part of the work that was done.
    """
    is_session = kind == "session"
    added, removed = record.lines_changed
    worker = record.worker
    if record.backend == "none":
        worker = "no worker" if is_session else ""
    return Row(
        id=record.id,
        kind=kind,
        title=record.title,
        backend=record.backend,
        worker=worker,
        repository=record.repository,
        parent=record.parent,
        group=_group(record),
        state_mark=_worker_mark(record) if is_session else _job_mark(record),
        verify_mark=_verify_mark(record) if is_session else None,
        fate=_fate(record),
        step=command.one_line(record.error.message) if record.error else record.step,
        files=len(record.files),
        added=added,
        removed=removed,
        spent=spent(record.usage),
        started_at=record.started_at,
        finished_at=record.finished_at,
    )


def job_row(job: api.CompositeJob, record: api.Record) -> Row:
    """Make the row of a job that is made of sessions. A plan can need a person while it runs."""
    row = row_of(record, job.state().kind)
    if job.prefix == "plan" and not record.outcome:
        from dispatch_flows import api as flows  # which is installed, since it has made this job

        with suppress(api.DispatchError):  # it has only just started
            for task in flows.plan_status(job.id).having("needs_approval", "needs_input"):
                row.group, row.state_mark = "waiting", ("warn", task.state.replace("_", " "))
    return row


def step_row(step: api.Step) -> object:
    return {"step": step, "mark": _mark_of(step.outcome), "spent": spent(step.usage)}


def searched_text(row: Row, record: api.Record) -> str:
    """Return what a search looks in: all that the row shows, the outcome, the tags and every changed path."""
    marks = [mark[1] for mark in (row.state_mark, row.verify_mark) if mark]
    shown = [row.id, row.kind, row.title, row.worker, row.repository, *marks, row.fate, row.step, row.spent]
    if row.files:
        shown.append(f"+{row.added} -{row.removed} \N{MINUS SIGN}{row.removed}")
    paths = (path for file in record.files for path in (file.path, file.old_path))
    return "\n".join(filter(None, (*shown, record.outcome, *record.tags.values(), *paths))).casefold()


def spent(usage: api.Usage) -> str | None:
    """Return the cost where it is known, or else the tokens."""
    at_least = "≥" if usage.partial else ""
    if usage.cost_usd is not None:
        return at_least + command.dollars(usage.cost_usd)
    if usage.input_tokens is not None:
        return f"{at_least}{command.short_number(usage.input_tokens + (usage.output_tokens or 0))} tok"
    return None


def _group(record: api.Record) -> Group:
    if record.state != "finished":
        return "running"
    if record.discarded or (record.applied and not record.in_place):
        return "closed"
    if _is_part_of_a_plan(record):
        return "closed"  # its plan's row says what is needed
    if record.applies_as_it_is:
        return "waiting" if record.has_unapplied_work and not record.sent_to else "closed"
    return "waiting" if record.outcome == "needs_input" or record.needs_reviewer else "failed"


def _is_part_of_a_plan(record: api.Record) -> bool:
    """Say whether it is the merge of a plan that stopped short, whose green verify says nothing of the plan."""
    return record.succeeded and {"plan", "partial"} <= record.tags.keys()


def _worker_mark(record: api.Record) -> Mark:
    if record.state in ("running", "attached"):
        return "live", record.state
    if record.outcome in _WORKER_TONES:
        return _mark_of(record.outcome)
    return "plain", "finished"


def _job_mark(record: api.Record) -> Mark:
    if record.error and record.error.kind == "approval":
        return "warn", "needs approval"
    return _mark_of(record.outcome)


def _mark_of(outcome: api.Outcome | None) -> Mark:
    if not outcome:
        return "live", "running"
    return _WORKER_TONES.get(outcome) or _VERDICT_TONES[outcome], outcome.replace("_", " ")


def _verify_mark(record: api.Record) -> Mark | None:
    outcome, status = record.outcome, record.verify.status
    if record.state == "verifying":
        return "live", "verifying"
    if _is_part_of_a_plan(record):
        return "warn", f"only {record.tags['partial']} tasks"
    if outcome in ("checks_changed", "suspect", "unproven"):
        return _mark_of(record.outcome)
    if (outcome, status) == ("verify_failed", "passed"):
        return "bad", "no proof"
    if (outcome, status) == ("passed", "failed"):
        return "good", "passed, with old failures"
    if status == "passed":
        return "good", "verify passed"
    if status == "failed":
        return "bad", "verify failed"
    if status == "error":
        return "warn", "could not verify"
    if record.state == "finished":
        return "quiet", "not verified"
    return None


def _fate(record: api.Record) -> str | None:
    if record.discarded and record.succeeded and {"plan", "task"} <= record.tags.keys():
        return "in its plan"  # a plan discards a task's session once it holds the change itself
    if record.discarded:
        return "discarded"
    if record.applied:
        return "applied"
    if record.sent_to:
        return "pushed"
    return None
