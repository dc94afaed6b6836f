"""The note that is offered for the project's notes after a repair. Only the user's yes writes it there."""

from dispatch_core.sessions.meta import Meta
from dispatch_core.sessions.record import Rejection
from dispatch_core.support.text import one_line

_LONGEST = 300


def offered_note(meta: Meta, rejection: Rejection | None, workers_note: str | None) -> str | None:
    """Return a note if the latest turn repaired the one before it: the worker's own, or else what went wrong."""
    turns = meta.lineage()
    if len(turns) < 2 or turns[0].outcome not in ("passed", "unproven", "done"):
        return None
    broken = turns[1]
    if rejection and rejection.is_reworked:
        found = rejection.findings[0].message if rejection.findings else rejection.reason
        fault = f"A reviewer once rejected a change for this: {found}"
    elif broken.outcome == "suspect" and broken.evidence and broken.evidence.findings:
        finding = broken.evidence.findings[0]
        fault = f"A change to {finding.path} was once refused for this: {finding.message}"
    elif broken.outcome == "verify_failed" and broken.verify.command:
        tests = broken.evidence.regressed if broken.evidence else None
        fault = f"Run `{broken.verify.command}` before you finish."
        if tests:
            fault += f" {tests[0]} is easy to break."
    elif broken.outcome == "verify_failed":
        fault = "Add a test that fails without your change."
    else:
        return None
    return one_line(workers_note or fault, _LONGEST)
