"""A job that is made of sessions. An extension subclasses this to add a kind of job."""

import json
import os
import shutil
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import msgspec
from msgspec.structs import replace

from dispatch_core.jobs import launching
from dispatch_core.jobs.job import BY_THE_USER, Step, Told
from dispatch_core.jobs.journal import Journal
from dispatch_core.jobs.kinds import find_job
from dispatch_core.jobs.state import JobState
from dispatch_core.jobs.steps import session_if_kept
from dispatch_core.jobs.stored import StoredJob
from dispatch_core.operations import reading
from dispatch_core.sessions.record import Error, Outcome, Record, now
from dispatch_core.sessions.store import new_id
from dispatch_core.support import places
from dispatch_core.support.errors import DispatchError, StillRunning
from dispatch_core.support.files import write_atomically
from dispatch_core.support.text import name_some, one_line

if TYPE_CHECKING:
    from dispatch_core.operations.follow_up import FollowUp
    from dispatch_core.operations.task import Task

_POLL = 0.1
_CONTINUE = "You were interrupted. Check what you have done so far, and finish the task."


class Stopped(Exception):
    """The job may start nothing more, and ends with this `Error` and outcome."""

    def __init__(self, error: Error, outcome: Outcome = "killed") -> None:
        super().__init__(error.message)
        self.error = error
        self.outcome = outcome


class CompositeJob(StoredJob):
    """A kind sets `prefix`, writes `run`, and registers itself under that prefix in the group `dispatch.jobs`.

    One process runs the job. It holds the job's lock for as long as it lives, and is the only writer of its folder.
    """

    kept: ClassVar[int | None] = 100  # how many finished ones stay; None keeps all
    starts_sessions: ClassVar[bool] = True  # False for a kind that may only go on with another job's session

    def __init__(self, job_id: str) -> None:
        super().__init__(job_id)
        self._is_under_way = False
        self._when_under_way: Callable[[], None] = lambda: None

    @abstractmethod
    def run(self, request: dict[str, Any]) -> Record:
        """Do the job, and return the record of the session that holds its result, with the job's outcome.

        It is called again on a resume, and must then pay for no step twice. `run_step` sees to that.
        A `DispatchError` before the first step or note refuses the job, and reaches whoever started it.
        """

    # Starting, stopping and resuming

    @classmethod
    def new(cls) -> Self:
        """Make a job with a fresh id. Nothing is stored until it starts."""
        return cls(f"{cls.prefix}-{new_id()}")

    def describe(self, request: dict[str, Any], title: str, repository: Path | None = None) -> JobState:
        """Make the state to start it with. `request` must be plain data, as it is stored for `run`."""
        here = os.getcwd()
        return JobState(
            id=self.id,
            kind=self.prefix,
            title=one_line(title, 72),
            repository=str(repository or here),
            cwd=here,
            request=request,
        )

    def start(self, state: JobState) -> Record:
        """Run it in a process of its own, which outlives the caller. Returns once it is under way."""
        if not os.path.isdir(state.cwd or "."):
            raise DispatchError(f"{state.cwd}, where {self.id} was started, is gone. Put it back to resume.")
        with self._opened(state) as (lock, undo):
            try:
                refusal = launching.hand_over(self.id, lock, self.folder.log, state.cwd)
            except KeyboardInterrupt:
                self.folder.stop_request.touch()
                raise
            if refusal:
                undo()
                raise DispatchError(refusal)
        return self.record()

    def run_here(self, state: JobState, work: Callable[[], Record]) -> Record:
        """Run it in this process, with `work` in place of `run`, and return the verdict."""
        with self._opened(state) as (_, undo):
            try:
                return self.carry_out(work)
            except (DispatchError, OSError):
                if not self._is_under_way:
                    undo()
                raise

    def kill(self, reason: Error = BY_THE_USER) -> Record:
        from dispatch_core.operations import steering

        self.folder.stop_request.touch()
        if self.wait().outcome == "lost":  # so nobody was there to stop its sessions
            for session in self.sessions():
                if not session.outcome:
                    steering.kill(session.id, kind=reason.kind, message=reason.message)
        return self.record()

    def tell(self, text: str) -> list[Told]:
        from dispatch_core.operations import steering

        steps = (session_if_kept(step.session) for step in self.steps())
        running = [record for record in steps if record and not record.outcome and record.backend != "none"]
        if not running and self.verdict():
            raise DispatchError(f"{self.id} has finished, so it has no worker to tell. See `dispatch show {self.id}`.")
        if not running:
            raise DispatchError(
                f"No worker of {self.id} is running just now. `dispatch watch {self.id}` shows when one is."
            )
        told, refusals = [], []
        for record in self.workers_to_tell(running):
            try:
                told.append(Told(record.id, steering.tell(record.id, text)))
            except DispatchError as refusal:  # it has ended this moment
                refusals.append(refusal)
        if not told:
            raise refusals[0]
        return told

    def workers_to_tell(self, running: list[Record]) -> list[Record]:
        """Choose at least one of its running sessions for a correction, or raise `DispatchError` with the reason."""
        if len(running) > 1:
            names = name_some([f"{record.id} ({one_line(record.title, 40)})" for record in running])
            raise DispatchError(f"Several workers of {self.id} are running. Tell one by its session: {names}.")
        return running

    def resume(self, text: str | None, changes: "FollowUp") -> Record:
        """Go on from the last finished step, after answering a question if `text` is given.

        Text that answers no question is a follow-up to the session that holds the result.
        """
        from dispatch_core.operations import resuming

        if not self.goes_on_with(text):
            return find_job(self.result()).resume(text, changes)
        state = self.state()
        if text is None:
            self._refuse_to_go_on(state, changes)
            return self.start(self.amended(state, changes))
        if self.folder.is_running() and (changes.apply or changes.max_cost is not None):
            raise DispatchError(f"{self.id} is running, and keeps its options. Answer without --apply and --max-cost.")
        state = self.amended(state, changes)  # which may refuse, so it comes before the answer is paid for
        resuming.resume(self.asking_session() or "", text, replace(changes, max_cost=None, apply=False))
        if self.folder.is_running():  # it was waiting for this answer
            return self.record()
        return self.start(state)

    def goes_on_with(self, text: str | None) -> bool:
        """Say whether a resume with this text continues the job itself, and not only one of its sessions."""
        return text is None or (self.state().request is not None and self.asking_session() is not None)

    def goes_on_after(self, session_id: str) -> bool:
        """Say whether a message to this session of the job is a resume of the job, which then goes on."""
        return False

    def asking_session(self) -> str | None:
        """Return the session whose question the job stopped at, if it is still unanswered."""
        verdict = self.verdict()
        if not (verdict and verdict.outcome == "needs_input" and verdict.workspace):
            return None
        session = session_if_kept(verdict.id)
        return session.id if session and session.outcome == "needs_input" else None

    def amended(self, state: JobState, changes: "FollowUp") -> JobState:
        """Return the state to resume with. A kind that has a budget or can apply its result takes those changes in."""
        if changes.apply or changes.max_cost is not None:
            raise DispatchError(f"A {self.prefix} takes no options on a resume. Leave them out.")
        return state

    def _refuse_to_go_on(self, state: JobState, changes: "FollowUp") -> None:
        verdict = self.verdict()
        if not verdict:
            raise DispatchError(self.already_running())
        if state.request is None:
            raise DispatchError(f"An earlier dispatch ran {self.id}, and kept too little to resume it. Start it again.")
        if replace(changes, max_cost=None, apply=False) != type(changes)():
            raise DispatchError(f"With no text, a {self.prefix} takes only --max-cost and --apply. Leave the rest out.")
        if verdict.succeeded:
            raise DispatchError(f"{self.id} has finished as {verdict.outcome}. To ask for more, give a message.")
        if verdict.outcome == "needs_input" and self.asking_session():
            raise DispatchError(f'{self.id} waits for an answer: `dispatch resume {self.id} "ANSWER"`.')

    def objection(self, session: Record) -> str | None:
        """Say why the work of one of its sessions needs `force`, if the job knows a reason that no record shows."""
        return None

    def apply_warnings(self, session: Record) -> list[str]:
        """Return what a person should know before they apply the work of one of its sessions."""
        return []

    def already_running(self) -> str:
        """Return the message for whoever would run it a second time."""
        return f"{self.id} is still running. Use `dispatch wait` or `dispatch kill` first."

    @contextmanager
    def _opened(self, state: JobState) -> Iterator[tuple[int, Callable[[], None]]]:
        """Hold the lock and store the job as running. Also yields how to undo that, should the job be refused."""
        try:
            json.dumps(state.request, allow_nan=False)  # stored, such a limit would become no limit
        except ValueError:
            raise DispatchError("An option is not a finite number. Correct that value.") from None
        path = self.folder.path / self.state_file
        with self.folder.held(self.already_running()) as lock:
            earlier = path.read_bytes() if path.exists() else None
            if earlier is not None:
                self.state()  # refuses one that a newer dispatch wrote

            def undo() -> None:
                self._live_marker.unlink(missing_ok=True)
                if earlier is not None:
                    write_atomically(path, earlier)
                    return
                path.unlink()
                if not self.exists():
                    shutil.rmtree(self.folder.path)

            self.store(replace(state, verdict=None, pid=None, started_at=now(), finished_at=None))
            self._live_marker.touch()
            if not self.starts_sessions:  # a list finds every other job through its sessions
                (places.state_folder("listed") / self.id).write_text(new_id())  # its own may not sort by age
            yield lock, undo

    @property
    def _live_marker(self) -> Path:
        return places.state_folder("live") / self.id

    def store(self, state: JobState) -> None:
        """Write its state. Only the holder of its lock may."""
        try:
            write_atomically(self.folder.path / self.state_file, msgspec.json.encode(state))
        except UnicodeEncodeError as error:
            raise DispatchError(f"{error.object[:80]!a} is not UTF-8 text. Retype it.") from None

    # In the process that runs it

    def carry_out(self, work: Callable[[], Record], when_under_way: Callable[[], None] = lambda: None) -> Record:
        """With the lock in hand, do the work and store its verdict. An error is stored too, unless it is a refusal."""
        self._when_under_way = when_under_way
        state = replace(self.state(), pid=os.getpid())
        self.store(state)
        try:
            verdict = work()
        except Stopped as stop:
            verdict = self.verdict_without_result(stop.outcome, stop.error)
        except (DispatchError, OSError) as error:
            if self._is_under_way:
                self._finish(state, self.verdict_without_result("worker_failed", Error("crash", str(error))))
            raise
        self._finish(state, verdict)
        return verdict

    def publish(self, entry: Step | str) -> None:
        """Tell those who watch that a step has started, or give them a note. From now on the job is under way."""
        with suppress(OSError):  # a full disk may cost the progress, but must not cost the job
            if not self._is_under_way:
                self._progress.replace([])  # it shows the latest run
            self._progress.add(entry)
        if not self._is_under_way:
            self._is_under_way = True
            self._when_under_way()

    def run_step(self, name: str, task: "Task") -> Record:
        """Run the task as the step of this name, and return its verdict. Raises `Stopped` if the job is killed.

        After a resume, a step that has finished is not run again, and one that was interrupted is continued.
        """
        from dispatch_core.operations import resuming, starting

        self.pause(0)
        tags = self.tags | {"step": name}
        if earlier := reading.sessions(tags=tags, limit=1):
            record = earlier[0]
            if record.outcome in ("killed", "lost"):
                record = resuming.resume(record.id, _CONTINUE)
        else:
            record = starting.start(replace(task, tags=task.tags | tags))
        return self.wait_for_step(name, record)

    def resume_step(self, name: str, session_id: str, text: str, changes: "FollowUp | None" = None) -> Record:
        """As `run_step`, for a step that is another turn of an existing session."""
        from dispatch_core.operations import resuming

        self.pause(0)
        record = reading.show(session_id)
        journal: Journal[tuple[str, int]] = Journal(self.folder.path / "turns.jsonl", tuple[str, int])
        turns_before = dict(journal.read()[0])
        if name not in turns_before:
            turns_before[name] = record.turns
            journal.add((name, record.turns), durable=True)
        if record.turns == turns_before[name]:
            record = resuming.resume(record.id, text, changes)
        elif record.outcome in ("killed", "lost", "limited", "worker_failed", "timed_out"):
            record = resuming.resume(record.id, f"{_CONTINUE} It was:\n\n{text}", changes)
        return self.wait_for_step(name, record)

    def wait_for_step(self, name: str, session: Record) -> Record:
        """Show a started session as the step of this name, and return its verdict. A kill of the job stops it too."""
        from dispatch_core.operations import steering

        self.publish(Step(session.id, name, session.worker))
        while not self.folder.stop_request.exists():
            with suppress(StillRunning):
                return reading.wait(session.id, _POLL)
        steering.kill(session.id)
        raise Stopped(BY_THE_USER)

    def pause(self, seconds: float) -> None:
        """Sleep. Raises `Stopped` as soon as the job is killed."""
        deadline = time.monotonic() + seconds
        while not self.folder.stop_request.exists():
            if time.monotonic() >= deadline:
                return
            time.sleep(_POLL)
        raise Stopped(BY_THE_USER)

    def _finish(self, state: JobState, verdict: Record) -> None:
        self._prune()
        self.store(replace(state, verdict=msgspec.to_builtins(verdict), finished_at=now()))
        self._live_marker.unlink(missing_ok=True)

    def _prune(self) -> None:
        """Remove the oldest jobs of this kind. Their work is in their sessions, which stay."""
        if self.kept is None:
            return
        for job in list(self.all())[self.kept :]:
            with suppress(OSError):
                if not job.folder.is_running():
                    shutil.rmtree(job.folder.path)
