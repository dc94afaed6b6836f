"""A plan's progress on disk. Only its run writes it, but for approvals, and a kill leaves it readable."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import reduce
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field

from dispatch_core import api
from dispatch_flows.stored import refuse_newer

FORMAT = 1


class Attempt(Struct, kw_only=True, omit_defaults=True):
    """The latest try at a task."""

    task: str
    stamp: str  # of the task's definition and of the attempts that it builds on
    token: str  # tags its sessions, so that they are found even if their ids were never written here
    base: str  # the plan's, at the time
    start: str  # the base with the needed work merged in
    state: Literal["running", "needs_input", "passed", "failed", "blocked"] = "running"
    outcome: api.Outcome | None = None
    error: api.Error | None = None
    session: str | None = None
    turns: int = 0
    cluster: str | None = None  # its address
    host: str | None = None  # the machine of the cluster
    worker: str | None = None
    commit: str | None = None
    builds_on: str | None = None  # the session of an earlier try, whose rejection it inherits
    findings: str | None = None  # the answer of a task that only read
    removed_its_file_as: str | None = None  # the definition, if a task of `each` deleted or renamed its file
    commit_message: str | None = None
    holds_key: bool = False  # in its change: one that the worker was given
    passed_detected_verify: bool = False  # nobody gave it a verify command, and the detected ones are green
    # For a task of `each`.
    batch: list[str] = []  # its files, if there are several
    definition: str | None = None
    batch_limits: tuple[int | None, int | None] = (None, None)
    # For a flow.
    steps: list[api.Step] = []
    continues_from: str | None = None  # the session whose work it goes on to review
    seconds: float | None = None
    estimated_tokens: int | None = None
    used: dict[str, api.Usage] = {}  # by session, with those of earlier tries

    @property
    def paths(self) -> list[str]:
        """The files of a task of `each`."""
        return self.batch or [self.task.partition(":")[2]]

    @property
    def usage(self) -> api.Usage:
        return reduce(api.Usage.plus, self.used.values(), api.Usage())

    @property
    def has_work(self) -> bool:
        return self.commit not in (None, self.start)

    @property
    def is_on_cluster(self) -> bool:
        """Whether a cluster is still at work on it, as far as the journal knows."""
        return bool(self.cluster) and self.state == "running"

    @property
    def spent_sessions(self) -> list[str]:
        """The sessions whose work the plan holds or has replaced. The latest of a failed task stay, to be resumed."""
        if self.state == "passed":
            return list(self.used)
        if self.session and self.has_work:
            latest = {self.session, *(step.session for step in self.steps)}
            return [name for name in self.used if name not in latest]
        return []

    def give_up(self, outcome: api.Outcome, error: api.Error) -> None:
        self.state, self.outcome, self.error = "failed", outcome, error


class Result(Struct, kw_only=True):
    """The merge of all that had passed."""

    stamp: str  # of those attempts
    session: str | None = None
    commit: str | None = None
    outcome: api.Outcome | None = None
    error: api.Error | None = None


class _Versioned(Struct, kw_only=True):
    format: int = FORMAT  # of the attempts too


class Header(_Versioned, kw_only=True):
    file: str
    repository: str
    total: int = 0
    passed: int = 0
    base: str | None = None
    result: Result | None = None
    # Stays until the plan is discarded, so that each merged result can take over the last one's pull request.
    begun_as: str = field(default_factory=api.new_id)
    awaited: dict[str, str] = {}  # the stamp of each approval that the run waits for, by its task


class Grant(Struct):
    """A person's approval."""

    task: str
    stamp: str
    at: datetime


def by_group(attempts: Iterable[Attempt]) -> dict[str, list[Attempt]]:
    """Collect the attempts at tasks of `each`, by the name of their group."""
    groups: dict[str, list[Attempt]] = {}
    for attempt in attempts:
        group, colon, _ = attempt.task.partition(":")
        if colon:
            groups.setdefault(group, []).append(attempt)
    return groups


def busy_cluster(attempts: dict[str, Attempt]) -> str | None:
    """Return the address of the cluster that is still at work on some of these, if one is."""
    return next((attempt.cluster for attempt in attempts.values() if attempt.is_on_cluster), None)


class DamagedJournal(api.DispatchError):
    pass


class PlanJournal:
    """The plan's progress, which its job's folder holds: a header, and a line for each change to an attempt."""

    def __init__(self, plan_id: str) -> None:
        plan_id = plan_id.removeprefix("plan-")
        if not re.fullmatch("[0-9a-f]{12}", plan_id):
            raise api.DispatchError(f"There is no plan {plan_id!r}. `dispatch plan list` shows them.")
        self.id = plan_id
        self.folder = api.JobFolder(api.extension_folder("plans") / plan_id)
        self.header_file = self.folder.path / "plan.json"
        self.snapshot_file = self.folder.path / "snapshot.json"
        self.last_status_file = self.folder.path / "discarded.json"  # all that is left once it is discarded
        self._grants: api.Journal[Grant] = api.Journal(self.folder.path / "approvals.jsonl", Grant)
        self._attempts: api.Journal[Attempt] = api.Journal(self.folder.path / "attempts.jsonl", Attempt)

    def saved_at(self) -> datetime:
        file = self.last_status_file if self.is_discarded() else self.header_file
        return datetime.fromtimestamp(file.stat().st_mtime, UTC)

    def revision(self) -> object:
        """Return a cheap value that differs whenever a run starts or ends, or saves anything."""
        changes = []
        for file in (self.header_file, self._attempts.path, self._grants.path):
            with suppress(FileNotFoundError):
                found = file.stat()
                changes.append((found.st_mtime_ns, found.st_size))
        return self.folder.is_running(), changes

    def is_discarded(self) -> bool:
        return self.last_status_file.exists() and not self.header_file.exists()

    def read_header(self) -> Header | None:
        try:
            data = self.header_file.read_bytes()
            refuse_newer(self.folder.path, msgspec.json.decode(data, type=_Versioned).format, FORMAT)
            return msgspec.json.decode(data, type=Header)
        except FileNotFoundError:
            return None
        except (msgspec.DecodeError, UnicodeError) as error:
            raise DamagedJournal(
                f"{self.header_file} is damaged ({error}). Its commits are under refs/dispatch/plan-{self.id}/ in "
                "dispatch's store. `dispatch plan discard` drops them and lets the plan start afresh."
            ) from None

    def write_header(self, header: Header) -> None:
        api.write_atomically(self.header_file, msgspec.json.encode(header))

    def read_attempts(self) -> dict[str, Attempt]:
        """Return the latest attempt at each task."""
        return {attempt.task: attempt for attempt in self._attempts.read()[0]}

    def compact(self) -> dict[str, Attempt]:
        """Drop all but the latest attempt at each task, and return those."""
        attempts = self.read_attempts()
        self._attempts.replace(attempts.values())
        return attempts

    def add(self, attempt: Attempt) -> None:
        self._attempts.add(attempt)

    def approved(self) -> set[str]:
        """Return the stamps that a person has approved."""
        return {grant.stamp for grant in self._grants.read()[0]}

    def approve(self, task: str, stamp: str) -> None:
        self._grants.add(Grant(task, stamp, datetime.now(UTC)), durable=True)

    def step_log(self, token: str) -> Path:
        """Return the file in which the flow of an attempt writes down its steps."""
        return self.folder.path / f"steps-{token}.jsonl"

    def drop_step_logs(self, but: Iterable[str]) -> None:
        for file in set(self.folder.path.glob(self.step_log("*").name)).difference(map(self.step_log, but)):
            file.unlink()

    def erase(self, *kept: Path) -> None:
        """Remove everything but these files and the lock, which the caller holds. The header goes last."""
        for file in sorted(self.folder.path.iterdir(), key=lambda file: file == self.header_file):
            if file not in (self.folder.lock, *kept):
                file.unlink()


def journals() -> list[PlanJournal]:
    return [PlanJournal(folder.name) for folder in sorted(api.extension_folder("plans").glob("[0-9a-f]" * 12))]
