"""What a session's record means for its task."""

from collections.abc import Mapping
from typing import Literal

from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.plans.file.schema import Spec
from dispatch_flows.plans.store.journal import Attempt, Result
from dispatch_flows.running.sessions import CHANGED_BY_THE_USER
from dispatch_flows.running.verdict import worker_of

REPLACED = api.Error("user", "Its task was edited or removed.")
_MOST_FINDINGS = 20_000


def update_attempt(attempt: Attempt, record: api.Record, spec: Spec) -> None:
    """Bring the attempt up to date with the record. Its commit is another matter."""
    attempt.outcome, attempt.turns, attempt.error = record.outcome, record.turns, None
    if record.turns:
        attempt.session, attempt.worker = record.id, worker_of(record)
        attempt.used[record.id], attempt.seconds = record.usage, record.seconds
    if not record.outcome:
        attempt.state = "running"
    elif is_success(record, spec):
        attempt.state, attempt.commit_message = "passed", record.commit_message
        attempt.holds_key = any(hazard.kind == "key" for hazard in record.hazards)
        attempt.passed_detected_verify = bool(record.detected_verify) and record.verify.status == "passed"
        if record.sandbox.mode == "read-only" and record.answer:
            attempt.findings = command.clip(record.answer, _MOST_FINDINGS)
    else:
        attempt.state = "needs_input" if record.outcome == "needs_input" else "failed"
        attempt.error = _reason(record)


def take_back_rejected(attempts: Mapping[str, Attempt]) -> list[Attempt]:
    """Fail each attempt whose session a reviewer has rejected since it passed, and return those."""
    kept, rejected = set(api.session_ids()), []
    for attempt in attempts.values():
        record = api.session_if_kept(attempt.session) if attempt.state == "passed" and attempt.session in kept else None
        if record and record.rejection:
            attempt.give_up("rejected", record.error or api.Error("review", "A reviewer has rejected it."))
            rejected.append(attempt)
    return rejected


def update_result(result: Result, record: api.Record) -> None:
    """Bring the result up to date with the merge's record. A discarded merge has no outcome, so it is made again."""
    result.outcome, result.error = None, None
    if record.outcome and not record.discarded:
        result.outcome = record.outcome
        if not record.succeeded:
            result.error = _reason(record)


def is_success(record: api.Record, spec: Spec) -> bool:
    """Say whether the task has passed. `allow_no_change`, set since, excuses no change unless checks have to run."""
    is_excused = record.outcome == "no_change" and spec.allow_no_change and "verified" not in record.tags
    is_unapproved = bool(record.files and (record.awaits_review or record.rejection))
    return (record.succeeded or is_excused) and not is_unapproved


def was_resumed(attempt: Attempt, record: api.Record) -> bool:
    return not record.discarded and (record.state != "finished" or record.turns > attempt.turns)


def way_on(attempt: Attempt, record: api.Record | None) -> Literal["replay", "review"] | None:
    """Say how a flow goes on, given its latest session: from its last step, or by having that session's work reviewed.

    None means that it cannot: it has a question open, or must start afresh.
    """
    if not record or record.discarded:
        return None
    if attempt.state == "running":
        return "replay"
    is_resumed = was_resumed(attempt, record)
    if attempt.state == "needs_input":
        return "replay" if is_resumed else None
    was_stopped = attempt.outcome == "killed" and attempt.error and attempt.error.kind == "user"
    if was_stopped and not is_resumed and attempt.error != CHANGED_BY_THE_USER:
        return "replay"
    if holds_the_work(record) and (is_resumed or record.succeeded):
        return "review"
    return None


def holds_the_work(record: api.Record) -> bool:
    """Say whether the session did the task itself, and did not plan or review it."""
    return record.tags.get("role") not in ("planner", "judge", "reviewer")


def _reason(record: api.Record) -> api.Error:
    if record.outcome == "needs_input":
        question = (record.answer or "").strip().removeprefix("QUESTION:").strip()
        return api.Error("question", command.clip(question, 2000))
    if record.outcome == "limited" and record.error and not record.turns:  # routing would name a flag of its own
        return replace(record.error, message="Every worker is at its limit. To wait, set wait_for_reset = true.")
    flagged = command.name_some(record.flagged)
    messages = {
        "no_change": "It changed nothing. If that is fine, set allow_no_change = true.",
        "out_of_scope": f"Outside what the task allowed: {flagged}",
        "checks_changed": f"It passes only by editing {flagged}. If that is right, set allow_check_edits = true.",
        "suspect": _first_finding(record),
        "verify_failed": _failed_check(record.verify),
    }
    ending = f"It ended as {record.outcome}."
    return record.error or api.Error(str(record.outcome), messages.get(str(record.outcome)) or ending)


def _first_finding(record: api.Record) -> str:
    if not (record.evidence and record.evidence.findings):
        return ""
    first, *others = record.evidence.findings
    text = f"{first.place}: {first.message}"
    if others:
        text += f" (and {len(others)} more)"
    return text


def _failed_check(verify: api.Verify) -> str:
    what = f"`{command.clip(verify.command or '', 120)}` {'failed' if verify.status == 'failed' else 'could not run'}"
    if last_line := (verify.tail or "").strip().rpartition("\n")[2]:
        return f"{what}: {last_line}"
    return what
