"""A session in the hands of whoever holds its lock."""

import time
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec

from dispatch_core.backends.events import Event
from dispatch_core.engine.description import Description
from dispatch_core.engine.site import Site
from dispatch_core.sessions import history
from dispatch_core.sessions.meta import TurnResult
from dispatch_core.sessions.record import Error, Outcome, Record, Sandbox, Usage, now
from dispatch_core.sessions.store import Journal, Session
from dispatch_core.sessions.transcript import TurnEnded
from dispatch_core.support.errors import DispatchError
from dispatch_core.workspaces.git import GitError
from dispatch_core.workspaces.repository import Repository

if TYPE_CHECKING:
    import sqlite3

_PUBLISH_INTERVAL = 0.2


class Ending(msgspec.Struct):
    """A turn that did not end with a result to judge."""

    outcome: Outcome
    error: Error | None = None


class Run:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.meta = session.read_meta()
        self.spec = self.meta.spec
        self.site = Site(session, self.spec, self.spec.in_place)
        self.record = session.read_record() or self._rebuilt_record()
        self.signalled: Error | None = None
        self.secrets: list[bytes] = []  # the worker's, which it may have put in a file that verify prints
        self.unsaved = False  # lost, and its last edits could not be captured
        self.first_turn = self.record.turns  # any later one is a repair
        self.turn_began = self.record.started_at.timestamp()
        self._open = ExitStack()
        self._history: sqlite3.Connection | None = None
        self._published = 0.0
        self._looked_for_stop = 0.0

    def _rebuilt_record(self) -> Record:
        verdict = self.session.read_record("verdict.json")
        if verdict and not self.session.live_marker.exists():
            return verdict
        return Record(
            id=self.session.id,
            backend=self.spec.backend or "none",
            model=self.spec.worker.model,
            repository=str(self.spec.root),
            workspace=str(self.site.root),
            in_place=self.spec.in_place,
            sandbox=Sandbox(self.spec.mode, self.spec.enforcer),
            turns=len(self.meta.turns) + 1,
            usage=self.meta.usage,
        )

    @property
    def repository(self) -> Repository:
        if not self.spec.repository:
            raise DispatchError(f"Session {self.session.id} only read files, so it has no changes.")
        if not self.spec.repository.git_dir.is_dir():
            raise DispatchError(f"The repository at {self.spec.root} is gone. Put it back, or discard the session.")
        return self.spec.repository

    @cached_property
    def journal(self) -> Journal:
        return self._open.enter_context(closing(Journal(self.session)))

    def warm_up(self) -> None:
        """Work that is due anyway, done while git keeps us waiting."""
        with suppress(DispatchError, OSError):
            self._history = self._open.enter_context(history.database())  # closing it waits for the disk
        self.site.warm_up()

    def close(self) -> None:
        self._open.close()

    def tell(self, event: Event) -> None:
        self.record.step = self.journal.add(event) or self.record.step

    def publish(self) -> None:
        self._published = time.monotonic()
        with suppress(OSError):  # only progress; the verdict's own write reports a full disk
            self.session.write_record(self.record)

    def publish_soon(self) -> bool:
        """Publish unless that was done a moment ago."""
        if due := time.monotonic() - self._published > _PUBLISH_INTERVAL:
            self.publish()
        return due

    def save(self) -> None:
        self.session.write_meta(self.meta)
        self.session.write_record(self.record)

    def stop_requested(self) -> Ending | None:
        if self.signalled:
            return Ending("killed", self.signalled)
        if time.monotonic() - self._looked_for_stop < 0.05:
            return None
        try:
            return Ending("killed", msgspec.json.decode(self.session.stop_request.read_bytes(), type=Error))
        except FileNotFoundError:
            self._looked_for_stop = time.monotonic()
            return None

    def rebase(self, base: str, commit: str) -> None:
        """Measure the work from another base. Earlier bases stay reachable through their turns."""
        self.repository.pin(f"{self.session.id}/base", base)
        if commit != base:
            self.repository.pin(f"{self.session.id}/start", commit)
        self.meta.base, self.meta.commit = base, commit
        self.session.write_meta(self.meta)

    def capture(self) -> None:
        """Save the files as they stand as this turn's commit."""
        if not self.meta.commit or (self.site.workspace and not self.site.workspace.is_ready):
            return
        turn = self.record.turns
        message = f"dispatch {self.session.id}, turn {turn}: {self.record.title}"
        try:
            tree, self.meta.uncaptured = self.site.record_tree(self.meta.commit), None
        except GitError as error:
            if "No space left" in str(error):
                raise  # and so the next reader tries again
            self.meta.uncaptured = f"{error} The work is only in {self.site.root}, until a resume removes the cause."
            return
        describing = self._describe(tree)
        commit = self.repository.commit(tree, self.meta.commit, message=message)
        pinning = self.repository.git.start("update-ref", f"refs/dispatch/{self.session.id}/turn-{turn}", commit)
        self.show(commit, describing)
        pinning.output()
        self.meta.commit = commit
        self.session.write_meta(self.meta)

    def _describe(self, content: str) -> Description:
        assert self.meta.base
        return Description(self.repository.git, self.meta.base, content, self.session.folder / "diff.patch")

    def show(self, commit: str, describing: Description | None = None) -> None:
        """Make the record and the patch describe `commit`."""
        record, description = self.record, describing or self._describe(commit)
        record.files = description.files()
        record.base, record.commit, record.patch = self.meta.base, commit, str(description.patch)
        record.applied = self.spec.in_place and bool(record.files)

    def end_turn(self, ending: Ending) -> None:
        record, meta = self.record, self.meta
        used = record.usage.minus(meta.usage)
        meta.usage, meta.conversation_usage = record.usage, meta.conversation_usage.plus(used)
        result = TurnResult(
            number=record.turns,
            follows=min(meta.standing, record.turns - 1),
            base=meta.base,
            commit=meta.commit,
            outcome=ending.outcome,
            error=ending.error,
            verify=record.verify,
            flagged=record.flagged,
        )
        is_new = all(turn.number != result.number for turn in meta.turns)
        meta.turns = [*(turn for turn in meta.turns if turn.number != result.number), result]
        meta.standing = result.number
        self.session.write_meta(meta)
        self.tell(TurnEnded(record.turns, ending.outcome, meta.commit))
        try:
            if is_new and self.spec.backend:
                history.add_turn(self._past_turn(ending, used), self._history)
        except (DispatchError, OSError) as error:
            record.warn(f"This turn is missing from the history. {error}")

    def _past_turn(self, ending: Ending, used: Usage) -> history.PastTurn:
        record, error = self.record, ending.error
        return history.PastTurn(
            session=record.id,
            turn=record.turns,
            ended_at=time.time(),
            seconds=time.time() - self.turn_began,
            backend=record.backend,
            model=record.model,
            requested_model=self.spec.worker.model,
            repository=record.repository,
            outcome=ending.outcome,
            error_kind=error.kind if error else None,
            retry_at=error.retry_at.timestamp() if error and error.retry_at else None,
            verify_status=record.verify.status,
            input_tokens=used.input_tokens,
            cached_tokens=used.cached_tokens,
            output_tokens=used.output_tokens,
            cost_usd=used.cost_usd,
            premium_requests=used.premium_requests,
            billing=used.billing,
            partial=used.partial,
            tags=msgspec.json.encode(record.tags).decode(),
        )

    def conclude(self, ending: Ending) -> None:
        """Fill in the verdict. `save` makes it public."""
        record = self.record
        record.state, record.outcome, record.error = "finished", ending.outcome, ending.error
        record.step, record.finished_at = None, now()
        if self.meta.uncaptured and not (ending.error and ending.error.message == self.meta.uncaptured):
            record.warn(self.meta.uncaptured)
