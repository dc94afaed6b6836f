"""What the way that a session ended calls for."""

import re

from dispatch_core import api
from dispatch_flows.briefing.prompts import paragraphs, prompt, quoted

_WORKER_COULD_NOT = ("limited", "worker_failed", "timed_out", "lost", "no_change", "out_of_scope")
_SAYS_WORK_REMAINS = re.compile(r"^\W*REMAINING\W*:(?!\W*(none|nothing)\W*$)", re.MULTILINE | re.IGNORECASE)


def work_is_at_fault(record: api.Record) -> bool:
    """Say whether the work is suspect, lacks a proof that was demanded, or is why verify fails or cannot run."""
    if record.outcome != "verify_failed":
        return record.outcome == "suspect"
    if record.evidence and record.evidence.passes_in_checkout:  # the workspace is, and any worker's would be
        return False
    runs_on_the_base = record.verify.base_status in ("passed", "failed")
    return record.verify.status == "failed" or runs_on_the_base or _lacks_proof(record)


def needs_another_worker(record: api.Record) -> bool:
    """Say whether to hand over. A question, edited checks or a kill by the user or budget is for a person."""
    if record.outcome == "killed":
        return bool(record.error and record.error.kind == "loop")
    return record.outcome in _WORKER_COULD_NOT or work_is_at_fault(record)


def is_unfinished(record: api.Record) -> bool:
    """Say whether `--until-done` should give the worker another turn."""
    if record.succeeded or record.outcome == "rejected":
        return bool(_SAYS_WORK_REMAINS.search(record.answer or ""))
    return work_is_at_fault(record) or record.outcome == "timed_out"


def failed_check(record: api.Record) -> str:
    """Tell a worker what the checks found wrong with the work. Empty if they found nothing."""
    parts = []
    if _lacks_proof(record):
        parts.append(prompt("no-proof"))
    elif record.outcome == "verify_failed":
        parts.append(prompt("failed-check", command=record.verify.command, tail=quoted(record.verify.tail)))
    if record.evidence and record.evidence.findings:
        lines = [f"{finding.place}: {finding.message}" for finding in record.evidence.findings]
        parts.append(prompt("findings", findings=quoted("\n".join(lines))))
    return paragraphs(*parts)


def _lacks_proof(record: api.Record) -> bool:
    return bool(record.error and record.error.kind == "no_proof")
