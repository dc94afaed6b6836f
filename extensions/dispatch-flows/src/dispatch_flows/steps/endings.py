"""What the way that a session ended calls for."""

import re

from dispatch_core import api
from dispatch_flows.briefing.prompts import prompt, quoted

_WORKER_COULD_NOT = ("limited", "worker_failed", "timed_out", "lost", "no_change", "out_of_scope")
_SAYS_WORK_REMAINS = re.compile(r"^\W*REMAINING\W*:(?!\W*(none|nothing)\W*$)", re.MULTILINE | re.IGNORECASE)


def work_is_at_fault(record: api.Record) -> bool:
    """Say whether verify failed, or could not run although it can without the change."""
    runs_on_the_base = record.verify.base_status in ("passed", "failed")
    return record.outcome == "verify_failed" and (record.verify.status == "failed" or runs_on_the_base)


def needs_another_worker(record: api.Record) -> bool:
    """Say whether to hand over. A question, edited checks or a kill by the user or budget is for a person."""
    if record.outcome == "killed":
        return bool(record.error and record.error.kind == "loop")
    return record.outcome in _WORKER_COULD_NOT or work_is_at_fault(record)


def is_unfinished(record: api.Record) -> bool:
    """Say whether `--until-done` should give the worker another turn."""
    if record.succeeded:
        return bool(_SAYS_WORK_REMAINS.search(record.answer or ""))
    return work_is_at_fault(record) or record.outcome == "timed_out"


def failed_check(record: api.Record) -> str:
    """Tell a worker which verify command failed, and how. Empty if none did."""
    if record.outcome != "verify_failed":
        return ""
    return prompt("failed-check", command=record.verify.command, tail=quoted(record.verify.tail))
