"""What a flow ends with: the deciding session's record, and what the other sessions did."""

from datetime import UTC, datetime
from functools import reduce
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from dispatch_core import api

Finding = api.ReviewFinding


class Opinion(Struct):
    """What one reviewer said."""

    worker: str
    session: str
    approved: bool
    summary: str


class Review(Struct):
    approved: bool
    summary: str
    findings: list[Finding]  # of all reviewers
    session: str  # of the reviewer that decided
    target: str | None  # the session that was reviewed, if it was one
    opinions: list[Opinion] = []


class Verdict(api.Record, kw_only=True):
    flow: str | None = None
    kind: str = ""
    sessions: list[api.Step] = []
    total: api.Usage = field(default_factory=api.Usage)  # of every session
    candidates: list[api.Record] = []  # the rest of a race
    review: Review | None = None
    plan: str | None = None
    notes: list[str] = []
    next: str | None = None  # the command to type, where the record alone does not tell

    @classmethod
    def of(cls, record: api.Record, **fields: Any) -> "Verdict":
        """Copy a record or a verdict, with these fields replaced."""
        return cls(**{name: getattr(record, name) for name in record.__struct_fields__} | fields)

    @classmethod
    def without_session(cls, outcome: api.Outcome, error: api.Error | None, **fields: Any) -> "Verdict":
        """Make the verdict of a flow that has no session to show."""
        blank = api.Record(id="", backend="none", repository="", workspace="", sandbox=api.Sandbox("none", None))
        ending = {"state": "finished", "outcome": outcome, "error": error, "finished_at": datetime.now(UTC)}
        return cls.of(blank, **ending | fields)


def new_flow_id() -> str:
    return f"flow-{api.new_id()}"


def apply_result(verdict: Verdict, was_cancelled: bool = False) -> Verdict:
    """Do what `--apply` asks: merge a success into the checkout if it passes there too, or say why not."""
    if not (verdict.succeeded and verdict.has_unapplied_work):
        return verdict
    if was_cancelled:
        return replace(verdict, apply_error="The flow was stopped first.")
    try:
        return replace(verdict, applied=api.apply(verdict.id, unattended=True, verify_merge=True).applied)
    except api.DispatchError as error:
        return replace(verdict, apply_error=str(error))


def total_usage(steps: list[api.Step]) -> api.Usage:
    """Add up what the steps used. The sum is partial if it leaves out the cost of a session that has one."""
    used = [step.usage for step in steps]
    total = reduce(api.Usage.plus, used, api.Usage())
    if total.cost_usd is not None and any(one.billing == "metered" and one.cost_usd is None for one in used):
        total.partial = True
    return total


def worker_of(record: api.Record) -> str:
    """Name the worker as the flow did, or for a plain run as `backend:model`."""
    return record.tags.get("worker") or record.worker
