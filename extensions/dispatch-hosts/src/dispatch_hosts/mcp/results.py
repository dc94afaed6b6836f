"""What tools return. The host pays for every byte, so each part has a bound and an empty one is left out."""

from datetime import datetime

from msgspec import Struct

from dispatch_core import api, command

PAGE = 16_000
_ACCOUNT = 300  # of an answer that comes with a patch, where it is only a claim
_TAIL = 1_500
_MOST_FILES = 10
_MOST_FINDINGS = 5
_MOST_REVIEW_FINDINGS = 20

_NEXT = {
    "passed": "diff, then apply",
    "unproven": "No check needs the change: read diff before apply, or resume with expect=change",
    "suspect": "resume, asking for the real work in place of each finding",
    "done": "Not verified: read diff before apply",
    "checks_changed": "It passes only with its own edits to the flagged checks: read diff before apply",
    "out_of_scope": "resume, saying what to undo",
    "verify_failed": "resume, saying what to fix",
    "rejected": "resume, which sends the findings, then review again",
    "needs_input": "resume with the answer",
    "no_change": "resume, or reword the task",
    "limited": "Use another worker, or resume once the limit resets",
    "killed": "Resume only if the user wants it to go on",
}
_NEXT_BY_ERROR = {
    "auth": "Tell the user; `dispatch doctor` checks the login",
    "billing": "Use another worker, and tell the user; `dispatch balance` shows what is left",
    "model": "Run it with another model; `dispatch models` lists them",
}


class Result(Struct, omit_defaults=True, kw_only=True):
    pass


class Verdict(Result, kw_only=True):
    id: str
    outcome: str  # or the state, while there is none
    flow: str | None = None
    worker: str | None = None
    seconds: int | None = None
    cost_usd: float | None = None
    now: str | None = None
    error: str | None = None
    retry_at: datetime | None = None
    verify: str | None = None
    evidence: list[str] = []
    verify_on_base: str | None = None
    verify_tail: str | None = None
    files: list[str] = []
    more_files: int = 0
    flagged: list[str] = []
    hazards: list[str] = []
    answer: str | None = None
    answer_continues_at: int | None = None
    findings: list[str] = []
    more_findings: int = 0
    steps: list[str] = []
    warnings: list[str] = []
    offered_note: str | None = None
    applied: bool = False
    discarded: bool = False
    next: str | None = None


class Patch(Result, kw_only=True):
    patch: str
    continues_at: int | None = None
    total_bytes: int


class Lines(Result, kw_only=True):
    items: list[str]


def verdict_of(record: api.Record, answer_from: int | None = None) -> Verdict:
    """Shorten a record for a host. With `answer_from`, it holds a whole page of the answer."""
    verify, error, cost = record.verify, record.error, record.usage.cost_usd
    failed = verify.status in ("failed", "error")
    is_claim = answer_from is None and record.files and record.outcome != "needs_input"
    answer, start = record.answer or "", answer_from or 0
    findings = record.evidence.findings if record.evidence else []
    end = start + (_ACCOUNT if is_claim else PAGE)
    verdict = Verdict(
        id=record.id,
        outcome=record.outcome or record.state,
        worker=_worker(record),
        seconds=round(record.seconds),
        cost_usd=cost and round(cost, 4),
        now=record.step,
        error=command.one_line(f"{error.kind}: {error.message}", 400) if error else None,
        retry_at=error.retry_at if error else None,
        verify=verify.status,
        evidence=_evidence(record),
        verify_on_base=verify.base_status if failed else None,
        verify_tail=command.printable(verify.tail[-_TAIL:]) if failed and verify.tail else None,
        files=[_change(file) for file in record.files[:_MOST_FILES]],
        more_files=len(record.files[_MOST_FILES:]),
        flagged=[_path(path) for path in record.flagged[:_MOST_FILES]],
        hazards=_hazards(record),
        answer=command.printable(answer[start:end]) or None,
        answer_continues_at=end if len(answer) > end else None,
        findings=[command.one_line(f"{each.place}: {each.message}", 200) for each in findings[:_MOST_FINDINGS]],
        more_findings=len(findings[_MOST_FINDINGS:]),
        warnings=[command.one_line(warning, 200) for warning in record.warnings[-3:]],
        applied=record.applied,
        discarded=record.discarded,
        next=_next(record),
    )
    if record.rejection:
        add_review_findings(verdict, record.rejection.findings)
    if record.offered_note and record.succeeded:
        verdict.offered_note = command.one_line(record.offered_note, 400)
    return verdict


def add_review_findings(verdict: Verdict, findings: list[api.ReviewFinding]) -> None:
    for finding in findings[:_MOST_REVIEW_FINDINGS]:
        place = ":".join(str(part) for part in (finding.file, finding.line) if part)
        verdict.findings.append(command.one_line(f"{finding.severity} {place} {finding.message}", 600))
    verdict.more_findings += len(findings[_MOST_REVIEW_FINDINGS:])


def job_line(listed: api.ListedJob) -> str:
    record = listed.record
    who = _worker(record) if listed.kind == "session" else listed.kind
    return "  ".join((record.id, record.outcome or record.state, who, record.title))


def _worker(record: api.Record) -> str:
    return command.one_line(record.worker, 60)


def _evidence(record: api.Record) -> list[str]:
    if not record.evidence:
        return []
    lines = [*command.evidence_summary(record), *command.evidence_failures(record.evidence)]
    return [command.one_line(line, 250) for line in lines]


def _change(file: api.FileChange) -> str:
    counts = "" if file.added is None else f" +{file.added} -{file.removed}"
    return f"{file.status[0].upper()} {_path(file.path)}{counts}"


def _hazards(record: api.Record) -> list[str]:
    named = [f"{_path(hazard.path)}: {hazard.reason}" for hazard in record.hazards[:_MOST_FILES]]
    more = len(record.hazards) - len(named)
    return [*named, f"and {more} more"] if more else named


def _path(path: str) -> str:
    text = command.exact_line(path, 5000)
    return text if len(text) <= 60 else f"…{text[-59:]}"


def _next(record: api.Record) -> str | None:
    if not record.outcome:
        return "wait"
    if record.discarded:
        return "Nothing: it was discarded"
    if record.verifies:
        return _after_verify(record)
    if record.applied or (record.outcome == "done" and not record.files):
        return None
    if record.needs_reviewer:
        return "review: it cannot be applied until a reviewer approves"
    if record.error and record.error.kind in _NEXT_BY_ERROR:
        return _NEXT_BY_ERROR[record.error.kind]
    if record.outcome == "verify_failed" and record.verify.status == record.verify.base_status == "error":
        return "resume with a `verify` that can run"
    if record.hazards and record.applies_as_it_is:
        return "Tell the user about the hazards, and leave applying to them"
    if record.outcome == "checks_changed" and not record.applies_as_it_is:
        return "resume, saying what to fix"
    return _NEXT.get(record.outcome, "resume, to go on")


def _after_verify(check: api.Record) -> str | None:
    """Name the next step for the job that was verified. The check itself has nothing to resume or apply."""
    if check.verifies == api.OWN_FILES:
        return None
    return f"apply {check.verifies}, if it is not applied yet" if check.succeeded else f"diff {check.verifies}"
