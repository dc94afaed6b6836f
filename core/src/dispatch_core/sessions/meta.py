"""What a session must remember to run, resume and recover. Stored as `meta.json`."""

from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from dispatch_core.delivery.landing import Landing
from dispatch_core.sandbox.enforcers import not_held
from dispatch_core.sessions.attachments import Attachment
from dispatch_core.sessions.evidence import Evidence, Expectation
from dispatch_core.sessions.record import Error, Outcome, Record, Sandbox, Usage, Verify
from dispatch_core.settings.schema import BackendSettings, Caps, Limits, Mode, Network
from dispatch_core.support import places
from dispatch_core.toolchain.reports import TestResult
from dispatch_core.workspaces.path_dependencies import levels_above
from dispatch_core.workspaces.repository import Repository

FORMAT = 2


class Commands(Struct):
    lines: list[str] = []
    folder: str = "."  # relative to the project's root
    is_detected: bool = False  # nobody gave them: they are the toolchains' guess


class Identity(Struct):
    """Where a worker's requests go, and on whose account."""

    endpoint: str  # empty for the vendor's own
    account: str  # a short digest, from which no credential can be recovered


class Account(Struct):
    """Whose credential a session's conversation goes out under."""

    name: str  # in the plugin's words; empty if the worker had none
    variables: dict[str, str]  # those of the backend's `account_variables` that were set
    owner: str | None = None

    def is_same(self, other: "Account") -> bool:
        """A CLI may learn who owns a login only when it refreshes it, so an unknown owner matches any."""
        return self.name == other.name and (self.owner == other.owner or not (self.owner and other.owner))

    def __str__(self) -> str:
        return f"{self.name} ({self.owner})" if self.owner else self.name


class Spec(Struct, kw_only=True):
    """A task with every setting resolved, so that a resume does not drift with the configuration."""

    backend: str | None  # None: only run `commands`, if there are any, and verify
    commands: list[str] = []
    worker: BackendSettings
    account: Account | None = None  # None until the first rehearsal, and in format 1
    identity: Identity | None = None  # likewise
    root: Path
    alias: Path | None = None  # another path that leads, or once led, to the root
    first_root: Path | None = None  # if the checkout has moved since the session began
    folder: str = "."  # where the worker starts, relative to the root
    repository: Repository | None = None  # None for a read-only run in place
    in_place: bool = False
    mode: Mode = "workspace-write"
    read_only: bool = False
    enforcer: str | None = None
    allow_read: list[Path] = []
    allow_write: list[Path] = []
    allow_host: list[str] = []  # each HOST or HOST:PORT, in small letters
    network: Network = "filtered"
    caps: Caps = field(default_factory=Caps)
    pass_env: list[str] = []
    registry_credentials: bool = False  # whether the build tools' settings keep their logins
    path_dependencies: list[str] = []  # relative to the root, as the first base's manifests name them
    attachments: list[Attachment] = []
    verify: Commands = field(default_factory=Commands)
    setup: Commands = field(default_factory=Commands)
    protect: list[str] = []  # as git pathspecs
    allow_check_edits: bool = False
    allow_old_failures: bool = False
    expect: Expectation | None = None
    mutants: bool = False
    only: list[str] = []
    no_delete: bool = False
    allow_no_change: bool = False
    limits: Limits = field(default_factory=Limits)
    budget: float | None = None  # its job's, for the present run only
    has_context: bool = False  # in context.txt
    apply: bool = False
    sealed: bool = False
    own_caches: Path | None = None  # for a sealed worker, as the project's may hold builds of other commits

    @property
    def caches(self) -> Path:
        return self.own_caches or places.caches_for(self.root)

    def workspace_in(self, home: Path) -> Path:
        return places.workspace_in(home, self.first_root or self.root, levels_above(self.path_dependencies))

    @property
    def present_limits(self) -> Limits:
        """The limits of the present run, in which a job's budget stands in for the session's own."""
        return self.limits if self.budget is None else replace(self.limits, max_cost=self.budget)

    def describe_sandbox(self, record: Record) -> None:
        """Put into the record what the sandbox allows, and what its enforcer does not hold."""
        network = self.network if self.enforcer else "open"
        record.sandbox = Sandbox(
            self.mode, self.enforcer, network, list(not_held(self.enforcer)), self.registry_credentials
        )
        # Landlock can neither hide nor protect a file inside a folder that it lets a command write.
        gaps = record.sandbox.not_held or []
        if self.enforcer == "landlock" and self.in_place and not self.read_only:
            record.sandbox.not_held = ["read", "write", *gaps]
        elif self.enforcer and self.in_place and Path.home().resolve().is_relative_to(self.root):
            record.sandbox.not_held = ["read", *gaps]
        record.allow_read = list(map(str, self.allow_read))
        record.allow_write = list(map(str, self.allow_write))
        record.allow_host = list(self.allow_host)


class OwnFailures(Struct):
    """Tests that the worker wrote and that failed. A later turn may mend them, and may not drop them."""

    commit: str
    tests: list[TestResult]


class TurnResult(Struct, kw_only=True):
    number: int
    follows: int = 0  # the turn that it started from
    base: str | None
    commit: str | None
    outcome: Outcome | None
    error: Error | None
    verify: Verify
    flagged: list[str]
    evidence: Evidence | None = None
    commit_message: str | None = None
    own_failures: OwnFailures | None = None
    landing: Landing | None = None  # if it was applied before the next turn began


class Meta(Struct, kw_only=True):
    format: int = FORMAT
    spec: Spec = field(name="job")
    base: str | None = None
    commit: str | None = None  # where the work stands
    turns: list[TurnResult] = []
    conversation: str | None = None
    usage: Usage = field(default_factory=Usage)  # of the turns that have ended
    conversation_usage: Usage = field(default_factory=Usage)  # the part of it in this conversation
    landing: Landing | None = None  # of the last apply
    has_stray_edits: bool = False  # saved from the workspace, and in no turn
    applied_branch: str | None = None
    uncaptured: str | None = None  # why the files could not be saved, so that only the workspace has them
    standing: int = 0  # the turn whose result the work stands at
    rewound_to: int | None = None  # the worker has yet to be told

    def lineage(self) -> list[TurnResult]:
        """Return the turns that the work has come through, from the one that it stands at back to the first."""
        by_number, found = {turn.number: turn for turn in self.turns}, []
        turn = by_number.get(self.standing)
        while turn:
            found.append(turn)
            turn = by_number.get(turn.follows)
        return found
