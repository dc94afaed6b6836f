"""What a flow's verdict adds to a session's. Imported only where the flows package is installed."""

from dispatch_core import api, command
from dispatch_flows import api as flows
from dispatch_hosts.mcp.results import Verdict, add_review_findings


def add_what_flows_tell(result: Verdict, verdict: api.Record, answer_from: int | None) -> None:
    """Add the whole cost, the notes and the findings, if the verdict is a flow's or a plan's."""
    if not isinstance(verdict, flows.Verdict):
        return
    result.cost_usd = verdict.total.cost_usd and round(verdict.total.cost_usd, 4)
    result.warnings += [command.one_line(note, 200) for note in verdict.notes[-3:]]
    if verdict.kind == "plan":
        result.worker = None  # its result is a merge, which no worker made
        result.next = _after_plan(verdict, result)
    if review := verdict.review:
        if not verdict.rejection:  # whose findings are there already
            add_review_findings(result, review.findings)
        if verdict.kind == "review" and answer_from is None:  # the findings say what the raw answer would repeat
            result.answer, result.next = command.one_line(review.summary, 1_000), _after_review(review)
            result.answer_continues_at = result.error = None


def _after_plan(verdict: flows.Verdict, result: Verdict) -> str | None:
    """Name the next step after a plan, which has no one worker to resume."""
    if verdict.error and verdict.error.kind == "approval":
        return f"You cannot approve. Ask the user to run `dispatch plan approve {result.flow}` in a terminal, then wait"
    if verdict.outcome == "needs_input":
        return "plan_status, then resume each session that asks, then plan_run"
    if verdict.outcome in ("lost", "killed") or verdict.discarded or verdict.applies_as_it_is:
        return result.next
    return "plan_status, then mend the file or resume the sessions that failed, then plan_run"


def _after_review(review: flows.Review) -> str:
    if review.approved:
        return "Nothing: it is approved"
    if review.target:
        return f"resume {review.target}, which sends the findings, then review again"
    return "Fix the findings"
