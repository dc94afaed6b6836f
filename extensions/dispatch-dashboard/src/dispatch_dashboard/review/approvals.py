"""What reviewers found in a change that they approved. A record holds only a rejection, so this is in their job."""

from contextlib import suppress

import msgspec
from msgspec import Struct

from dispatch_core import api


class _Review(Struct):
    approved: bool
    target: str | None
    findings: list[api.ReviewFinding]


class _Verdict(Struct):
    id: str
    commit: str | None
    review: _Review


def approval_of(record: api.Record) -> list[api.ReviewFinding]:
    """Return the findings of the latest review that the session gave, or that approved its change as it is now."""
    if not (record.finished_at and (record.files or record.tags)):
        return []
    for job in api.composite_jobs():
        with suppress(api.DispatchError, FileNotFoundError, msgspec.ValidationError):  # most jobs hold no review
            state = job.state()
            verdict = msgspec.convert(state.verdict, _Verdict)
            is_its_result = (verdict.id, verdict.commit) == (record.id, record.commit)
            came_after = verdict.review.target == record.id and state.created_at >= record.finished_at
            if is_its_result or (came_after and verdict.review.approved):
                return verdict.review.findings
    return []
