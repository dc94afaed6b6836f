"""A flow in text: at most 20 lines, ending with the command to type next."""

from collections.abc import Sequence

from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.running.verdict import Finding, Review, Verdict

_MOST_LINES = 20
_MOST_ROWS = 7


def print_verdict(verdict: Verdict, as_json: bool = False) -> None:
    if as_json:
        command.print_json(verdict)
    else:
        command.print_outcome(command.printable(verdict_text(verdict)))


def verdict_text(verdict: Verdict) -> str:
    """Describe a verdict: the record of its result, the findings of its review, and the account of its sessions."""
    # The findings get the room that the record can spare, and the record what is then left.
    account = [*_account(verdict), *_notes(verdict.notes)]
    spare = _MOST_LINES - len(_of_record(verdict, room=0)) - len(account)
    added = [*_findings(verdict.review, spare), *account]
    *of_record, ending = _of_record(verdict, room=_MOST_LINES - len(added))
    if verdict.next:
        ending = f"next: {verdict.next}"
    body = [*of_record, *added][: _MOST_LINES - 1]
    return "\n".join([*body, ending])


def running_text(job_id: str, heading: str, steps: list[api.Step], notes: list[str]) -> str:
    """Describe a flow that has no verdict yet."""
    return "\n".join([f"running  {job_id}  {heading}", *_table(steps), *_notes(notes), f"next: dispatch wait {job_id}"])


def _of_record(verdict: Verdict, room: int) -> list[str]:
    if not verdict.workspace:
        return _without_session(verdict)
    if verdict.review and verdict.outcome == "rejected":
        verdict = replace(verdict, error=None)  # the findings say it
    if verdict.review and verdict.review.session == verdict.id:
        text = command.verdict_text(replace(verdict, answer=None), room)
        return text.replace(" (not verified)", "", 1).split("\n")  # a review has nothing to verify
    return command.verdict_text(verdict, room).split("\n")


def _without_session(verdict: Verdict) -> list[str]:
    lines = [f"{verdict.outcome}  {verdict.id}".strip()]
    if error := verdict.error:
        lines.append(command.one_line(f"{error.kind}: {error.message}", 400))
        if error.retry_at:
            lines.append(f"The limit resets on {command.local_time(error.retry_at)}.")
    return [*lines, "next: dispatch sessions"]


def _notes(notes: list[str]) -> list[str]:
    return [f"note: {command.one_line(note, 300)}" for note in notes[-2:]]


def _findings(review: Review | None, room: int) -> list[str]:
    if not review:
        return []
    head = command.one_line(f"review {'approved' if review.approved else 'rejected'}: {review.summary}", 400)
    shown = review.findings
    if len(shown) >= room:
        shown = shown[: max(0, room - 2)]
    lines = [head, *map(_finding, shown)]
    if hidden := len(review.findings) - len(shown):
        where = f"dispatch show {review.session} --answer" if len(review.opinions) < 2 else "see --json"
        lines.append(f"  and {hidden} more: {where}")
    return lines


def _finding(finding: Finding) -> str:
    text = finding.message
    if finding.file and finding.line:
        text = f"{finding.file}:{finding.line}: {text}"
    elif finding.file:
        text = f"{finding.file}: {text}"
    return f"  {finding.severity:8}  {command.one_line(text, 300)}"


def _account(verdict: Verdict) -> list[str]:
    """List the sessions and their total, unless the record above is the only one."""
    if all(step.session == verdict.id for step in verdict.sessions):
        return []
    lines = _table(verdict.sessions, verdict.id, [verdict, *verdict.candidates])
    if total := command.usage_text(verdict.total):
        lines.append(f"  in all: {total}{' (partial)' if verdict.total.partial else ''}")
    return lines


def _table(steps: Sequence[api.Step], deciding: str | None = None, records: Sequence[api.Record] = ()) -> list[str]:
    """List the latest steps, and always the deciding one. Those among `records` show the size of their patch."""
    sizes = {record.id: "+{} -{}".format(*record.lines_changed) for record in records if record.files}
    hidden = 0
    if len(steps) > _MOST_ROWS:
        hidden = len(steps) - _MOST_ROWS + 1  # one row says how many
    left_out = set([step.session for step in steps if step.session != deciding][:hidden])
    rows = [_row(step, sizes.get(step.session, "")) for step in steps if step.session not in left_out]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in rows]
    if hidden:
        lines.insert(0, f"  {hidden} earlier sessions: see --json")
    return lines


def _row(step: api.Step, size: str) -> tuple[str, ...]:
    worker, outcome = command.one_line(step.worker, 40), step.outcome or "running"
    return step.role, worker, step.session, outcome, command.duration(step.seconds), _cost(step.usage), size


def _cost(usage: api.Usage) -> str:
    if usage.cost_usd is not None:
        return command.dollars(usage.cost_usd)
    return "flat-rate" if usage.billing == "subscription" else "-"
