"""A job of any kind as a tool's result."""

from importlib.util import find_spec

from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_hosts.mcp.results import Verdict, verdict_of

HAS_FLOWS = find_spec("dispatch_flows") is not None
_MOST_STEPS = 10


def look_at(job: api.Job, answer_from: int | None = None) -> Verdict:
    """Return the job's verdict, or its state while there is none."""
    if not isinstance(job, api.CompositeJob):
        return verdict_of(job.record(), answer_from)
    verdict, steps = job.verdict(), job.steps()
    if verdict:
        result = _verdict_of_composite(job, verdict, answer_from)
    else:
        now = [f"{step.role} {step.worker}" for step in steps if not step.outcome]
        result = Verdict(id=job.id, outcome="running", now=command.name_some(now) or None, next="wait")
    result.steps = [
        command.one_line(f"{step.role} {step.worker} {step.session} {step.outcome or 'running'}", 100)
        for step in steps[-_MOST_STEPS:]
    ]
    return result


def ends_within(job: api.Job, seconds: float) -> bool:
    try:
        job.wait(seconds)
    except api.StillRunning:
        return False
    return True


def _verdict_of_composite(job: api.CompositeJob, verdict: api.Record, answer_from: int | None) -> Verdict:
    since = job.record()  # the stored verdict does not know what has become of the work
    verdict = replace(verdict, applied=since.applied, discarded=since.discarded)
    result = verdict_of(verdict, answer_from)
    result.flow = job.id
    if not verdict.turns:  # it has no session to show
        result.worker = result.seconds = result.next = None
    if verdict.outcome == "lost":
        result.next = f"resume {job.id} with no message"
    elif verdict.outcome == "needs_input" and verdict.turns:
        result.next = f"resume {job.id} with the answer"
    if HAS_FLOWS:
        from dispatch_hosts.mcp.flow_results import add_what_flows_tell

        add_what_flows_tell(result, verdict, answer_from)
    return result
