"""The record of a session: what `--json` prints and the Python API returns. Unknown is None, never 0."""

from datetime import UTC, datetime
from typing import Literal

from msgspec import Struct, field

from dispatch_core.sessions.evidence import Evidence
from dispatch_core.settings.schema import Billing, Mode, Network
from dispatch_core.support.errors import Changed, NotAccepted

State = Literal["running", "verifying", "attached", "finished"]
Outcome = Literal[
    "passed", "unproven", "done", "verify_failed", "worker_failed", "timed_out", "limited", "no_change",
    "checks_changed", "suspect", "out_of_scope", "killed", "lost", "rejected", "needs_input",
]  # fmt: skip
VerifyStatus = Literal["passed", "failed", "error"]
OWN_FILES = "your checkout"
Severity = Literal["critical", "high", "medium", "low"]

EXIT_CODES: dict[Outcome, int] = {
    "passed": 0, "unproven": 0, "done": 0, "verify_failed": 1, "worker_failed": 3, "timed_out": 4, "limited": 5,
    "no_change": 6, "checks_changed": 7, "suspect": 7, "out_of_scope": 7, "killed": 8, "lost": 9, "rejected": 10,
    "needs_input": 11,
}  # fmt: skip


def now() -> datetime:
    return datetime.now(UTC)


class Error(Struct):
    kind: str
    message: str
    retry_at: datetime | None = None


class FileChange(Struct, omit_defaults=True):
    path: str
    status: str  # added, modified, deleted or renamed
    old_path: str | None = None
    added: int | None = None  # lines; None for a binary file
    removed: int | None = None


class Hazard(Struct):
    """A changed file that could act on the user once it is applied."""

    path: str
    kind: Literal["runs", "link", "key"]
    reason: str


class ReviewFinding(Struct):
    file: str | None
    line: int | None
    severity: Severity
    message: str


class Rejection(Struct):
    """A reviewer's reasons for turning the work down."""

    reason: str
    findings: list[ReviewFinding] = []
    session: str | None = None  # the reviewer's
    is_reworked: bool = False  # the files are no longer those that the reviewer saw


class Verify(Struct):
    status: VerifyStatus | None = None  # None: not run
    base_status: VerifyStatus | None = None
    tail: str | None = None
    log: str | None = None
    command: str | None = None  # the one that failed


class Sandbox(Struct):
    mode: Mode
    enforced_by: str | None
    network: Network = "open"  # as it was asked for; `not_held` says whether it could be filtered
    not_held: list[str] | None = None  # of read, write, network, loopback and resources
    registry_credentials: bool = False


class Usage(Struct):
    input_tokens: int | None = None  # includes the cached ones
    cached_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    partial: bool = False  # more was used than was reported
    cache_write_tokens: int | None = None
    premium_requests: float | None = None
    billing: Billing | None = None

    def plus(self, other: "Usage", sign: int = 1) -> "Usage":
        total = Usage(partial=self.partial or other.partial, billing=other.billing or self.billing)
        for name in AMOUNTS:
            own, others = getattr(self, name), getattr(other, name)
            if own is not None or (others is not None and sign > 0):
                setattr(total, name, max(0, (own or 0) + sign * (others or 0)))
        return total

    def minus(self, other: "Usage") -> "Usage":
        return self.plus(other, sign=-1)


AMOUNTS = ("input_tokens", "cached_tokens", "output_tokens", "cache_write_tokens", "premium_requests", "cost_usd")


class Record(Struct, kw_only=True):
    schema: int = 1
    id: str
    backend: str
    model: str | None = None  # the one that ran, where the CLI says; else the one asked for
    title: str = ""
    state: State = "running"
    outcome: Outcome | None = None
    answer: str | None = None
    commit_message: str | None = None  # as the worker wrote it
    offered_note: str | None = None  # after a repair: a line for the project's notes, if the user wants it
    error: Error | None = None
    pid: int | None = None
    repository: str
    workspace: str
    in_place: bool = False
    verifies: str | None = None  # for `dispatch verify`: a session's id, or OWN_FILES
    base: str | None = None
    commit: str | None = None
    store: str | None = None  # the git repository that holds those two
    patch: str | None = None
    files: list[FileChange] = []
    flagged: list[str] = []  # the paths behind `checks_changed`, `suspect` or `out_of_scope`
    hazards: list[Hazard] = []
    verify: Verify = field(default_factory=Verify)
    detected_verify: list[str] = []  # the verify commands, if nobody gave any and dispatch detected them
    evidence: Evidence | None = None  # None if no change was verified
    rejection: Rejection | None = None  # it stands until a reviewer approves
    awaits_review: bool = False  # its task asked for a reviewer's approval, and it has none yet
    review_command: str | None = None  # what to type, while only a review can clear the work
    sandbox: Sandbox
    allow_read: list[str] = []
    allow_write: list[str] = []
    allow_host: list[str] = []
    turns: int = 0
    steps: int = 0  # tool calls
    step: str | None = None  # what it is doing now
    warnings: list[str] = []
    usage: Usage = field(default_factory=Usage)
    applied: bool = False
    apply_error: str | None = None  # why `--apply` could not
    sent_to: str | None = None  # where an extension has delivered the work as it now stands, such as a URL
    discarded: bool = False
    created_at: datetime = field(default_factory=now)
    started_at: datetime = field(default_factory=now)  # of the latest run or resume
    finished_at: datetime | None = None
    parent: str | None = None  # the conversation of the agent that started it
    tags: dict[str, str] = {}

    @property
    def exit_code(self) -> int:
        """0 while it runs. A pass that `--apply` could not apply gives 1."""
        if self.apply_error:
            return 1
        return EXIT_CODES[self.outcome] if self.outcome else 0

    @property
    def seconds(self) -> float:
        return ((self.finished_at or now()) - self.started_at).total_seconds()

    @property
    def worker(self) -> str:
        return f"{self.backend}:{self.model}" if self.model else self.backend

    @property
    def succeeded(self) -> bool:
        """Whether nothing is known to be wrong. Only `passed` means that the task was shown to be done."""
        return self.outcome in ("passed", "unproven", "done")

    @property
    def applies_as_it_is(self) -> bool:
        """Whether `apply` takes it without `force`."""
        if self.rejection or self.awaits_review:
            return False
        has_findings = bool(self.evidence and self.evidence.findings)
        is_rejected = bool(self.error and self.error.kind == "review")
        return self.succeeded or (self.outcome == "checks_changed" and not (has_findings or is_rejected))

    @property
    def needs_reviewer(self) -> bool:
        """Whether the next step is a review: the checks have no objection, and no reviewer has seen these files."""
        is_unseen = self.awaits_review or bool(self.rejection and self.rejection.is_reworked)
        is_green = self.succeeded or self.outcome in ("rejected", "checks_changed")
        return is_unseen and is_green and bool(self.files)

    @property
    def revision(self) -> str:
        """A value that differs after every turn, rewind, review, apply or discard that leaves the work otherwise."""
        marks = (self.applied, self.discarded, self.awaits_review, bool(self.rejection))
        return f"{self.id}.{self.turns}.{self.commit}.{self.outcome}.{''.join(str(int(mark)) for mark in marks)}"

    def require_accepted(self, job_id: str, subject: str) -> None:
        """Raise `NotAccepted` unless it applies as it is. The reason begins with `subject`."""
        if self.applies_as_it_is:
            return
        besides = ""
        if self.needs_reviewer:
            besides = ", and waits for a reviewer's approval"
            if self.review_command:
                besides += f": `{self.review_command}`"
        elif self.outcome == "checks_changed":  # which alone would not stand in the way
            besides = ", and a reviewer rejected it" if self.error else ", with findings"
        raise NotAccepted(job_id, f"{subject} ended as {self.outcome}{besides}.")

    def require_revision(self, seen: str | None) -> None:
        """Raise `Changed` if a caller that acts on what it saw has seen another revision."""
        if seen is not None and seen != self.revision:
            raise Changed(f"{self.id} has changed since you looked at it, so nothing was done. Look at it again.")

    @property
    def lines_changed(self) -> tuple[int, int]:
        """Added and removed."""
        return sum(file.added or 0 for file in self.files), sum(file.removed or 0 for file in self.files)

    @property
    def has_unapplied_work(self) -> bool:
        return bool(self.files) and not (self.applied or self.discarded or self.verifies)

    def warn(self, *messages: str | None) -> None:
        for message in filter(None, messages):
            if message not in self.warnings and len(self.warnings) < 20:
                self.warnings.append(message)
