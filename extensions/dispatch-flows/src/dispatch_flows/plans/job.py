"""A plan as a job. Its id stays the same from run to run, and its verdict is that of the latest run."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.jobs.base import JobWithVerdict
from dispatch_flows.plans.cluster.connection import NoScheduler
from dispatch_flows.plans.file.identity import identify
from dispatch_flows.plans.file.plan import Plan
from dispatch_flows.plans.file.reading import plan_as_run, read_plan
from dispatch_flows.plans.file.snapshot import has_file_changed, read_snapshot
from dispatch_flows.plans.reporting.status import PlanStatus, status_of
from dispatch_flows.plans.reporting.text import next_command, plan_text
from dispatch_flows.plans.running.run import RunOptions, run_with_lock, verdict_of_plan
from dispatch_flows.plans.state.commits import Commits
from dispatch_flows.plans.state.outcomes import take_back_rejected
from dispatch_flows.plans.state.parts import parts_of
from dispatch_flows.plans.state.sessions import release_sessions
from dispatch_flows.plans.state.spending import spent_since
from dispatch_flows.plans.store.journal import DamagedJournal, PlanJournal, busy_cluster, journals
from dispatch_flows.running.control import BY_THE_USER, Control
from dispatch_flows.running.verdict import Verdict

_IN_USE = "That plan is being run. End it with `dispatch plan stop` first."
_DISCARDED_KEPT = 100


class PlanRequest(Struct):
    """A `plan run`, as it is stored."""

    file: str
    options: RunOptions
    # Ids sort by age, so the sessions after this one are those that --max-cost covers, however often it is resumed.
    began: str = field(default_factory=api.new_id)


class PlanJob(JobWithVerdict):
    prefix = "plan"
    kept = None  # a plan stays until it is discarded
    starts_sessions = False  # it may stop for an approval before its first

    @classmethod
    def of(cls, plan_id: str) -> "PlanJob":
        return cls(f"plan-{PlanJournal(plan_id).id}")

    @classmethod
    def of_file(cls, path: Path) -> "PlanJob | None":
        with suppress(api.DispatchError, OSError, ValueError):  # outside git, or no path at all
            if (job := cls.of(identify(path)[0])).exists():
                return job
        if path.suffix.lower() == ".toml" and os.path.isfile(path):
            raise api.DispatchError(f"{path} has not been run here. `dispatch plan run` runs it.")
        return None

    @classmethod
    def home(cls) -> Path:
        return api.extension_folder("plans")

    @classmethod
    def folder_of(cls, job_id: str) -> Path:
        return cls.home() / job_id.removeprefix("plan-")

    @property
    def plan_id(self) -> str:
        return self.id.removeprefix("plan-")

    @property
    def tags(self) -> dict[str, str]:
        return {"plan": self.plan_id}

    @property
    def journal(self) -> PlanJournal:
        return PlanJournal(self.plan_id)

    # Reading. The first release kept only the journal, so for its plans the rest is worked out from that.

    def exists(self) -> bool:
        return super().exists() or (self.folder.path / "plan.json").exists()

    def state(self) -> api.JobState:
        header = None if super().exists() else self.journal.read_header()
        if not header:
            return super().state()
        state = self.describe(_plain(PlanRequest(header.file, RunOptions())), Path(header.file).name)
        return replace(state, repository=header.repository, cwd=header.repository, created_at=self.journal.saved_at())

    def verdict(self) -> Verdict | None:
        if super().exists() or self.folder.is_running():
            return super().verdict()
        try:
            verdict = verdict_of_plan(plan_as_run(self.plan_id), stopped=None)
        except api.DispatchError as error:  # its file is gone, or no longer valid
            return self.verdict_without_result("lost", api.Error("lost", str(error)))
        return replace(verdict, id=verdict.id or self.id)

    def record(self) -> api.Record:
        record = super().record()
        return replace(record, discarded=True) if record.outcome and self.journal.is_discarded() else record

    def status(self) -> PlanStatus:
        """Return how its latest run stands, with its tasks as they were then."""
        journal = self.journal
        if journal.is_discarded():
            return api.read_stored(journal.last_status_file, PlanStatus, 1)
        plan = plan_as_run(self.plan_id)
        status = status_of(plan)
        status.file_changed = has_file_changed(plan)
        verdict = super().verdict() if super().exists() and not status.running else None
        if verdict and _was_cut_short(verdict) and not status.succeeded:
            status.end_as(verdict.outcome, verdict.error)
        if verdict and self.record().discarded:  # its merged result, by that session's own id
            status.state, status.discarded = "discarded", True
        return status

    def text(self) -> str:
        try:
            status = self.status()
        except api.DispatchError:  # it has only just started, or the first release ran it and its file is gone
            return super().text()
        return command.printable(plan_text(status, self.record().apply_error))

    # Its result

    def parts(self) -> list[api.Part]:
        merge = api.show(self.result())
        return [] if merge.discarded or self.journal.is_discarded() else parts_of(plan_as_run(self.plan_id), merge)

    def objection(self, session: api.Record) -> str | None:
        if "merge" not in session.tags:
            return None
        if "partial" in session.tags:
            return f"Session {session.id} holds the work of only {session.tags['partial']} tasks of {self.id}."
        if rejected := take_back_rejected(self.journal.read_attempts()):
            return f"A reviewer has rejected the work of {command.name_some([one.task for one in rejected])}."
        return None

    def apply_warnings(self, session: api.Record) -> list[str]:
        plan = read_snapshot(self.journal)
        if plan and "merge" in session.tags and plan.file.exists() and has_file_changed(plan):
            return [f"{plan.file.name} has been edited since. This is the work of the plan as it was run."]
        return []

    # Running

    def state_for(self, plan: Plan, options: RunOptions) -> api.JobState:
        """Make the state to start a run with."""
        file = plan.shown_as if Path(plan.shown_as).resolve() == plan.file else str(plan.file)
        state = self.describe(_plain(PlanRequest(file, options)), plan.title, plan.repository.root)
        return replace(state, privileges=_privileges(options))

    def run(self, request: dict[str, Any]) -> Verdict:
        call = msgspec.convert(request, PlanRequest)
        if Path(call.file).exists() or not self.journal.snapshot_file.exists():
            plan = read_plan(Path(call.file).absolute(), self.state().repository)
            plan.shown_as = call.file
        else:
            plan = plan_as_run(self.plan_id)
        if call.options.max_cost is not None:
            call.options.max_cost = max(0, call.options.max_cost - spent_since(call.began, self.journal))
        return self.run_read_plan(plan, call.options, Control())

    def run_read_plan(self, plan: Plan, options: RunOptions, caller: Control) -> Verdict:
        """Run the plan with the lock in hand, so that others can watch and stop it."""
        control = caller.within(on_session=self.publish, on_note=self.publish, stop_file=self.folder.stop_request)
        return run_with_lock(plan, options, control)

    def already_running(self) -> str:
        return "That plan is already being run. `dispatch plan status` shows it and `dispatch plan stop` ends it."

    # Resuming

    def amended(self, state: api.JobState, changes: api.FollowUp) -> api.JobState:
        call = msgspec.convert(state.request, PlanRequest)
        if self.journal.is_discarded():
            raise api.DispatchError(f"{self.id} was discarded. `dispatch plan run` starts it afresh.")
        if changes.max_cost is not None:
            call.options.max_cost = changes.max_cost
        call.options.apply = call.options.apply or changes.apply
        call.options.wait_for_answers = False  # each answer resumes it again
        return replace(state, request=_plain(call), privileges=_privileges(call.options))

    def goes_on_with(self, text: str | None) -> bool:
        if text is None:
            return True
        asking = self._asking_sessions()
        if not asking and (header := self.journal.read_header()) and header.awaited:
            raise api.DispatchError(
                f"{self.id} waits for an approval, which no message gives. "
                f"A person must run `dispatch plan approve {self.id}`."
            )
        if not asking:
            raise api.DispatchError(
                f"No task of {self.id} asks a question, and a plan has no one conversation to add to. Edit its "
                f"file or resume a task's session, and then run `dispatch resume {self.id}` with no text."
            )
        if len(asking) > 1:
            names = command.name_some(asking)
            raise api.DispatchError(f"Several tasks of {self.id} ask a question. Answer each by its session: {names}.")
        return True

    def asking_session(self) -> str | None:
        return next(iter(self._asking_sessions()), None)

    def _asking_sessions(self) -> list[str]:
        attempts = self.journal.read_attempts().values()
        records = (api.session_if_kept(attempt.session) for attempt in attempts if attempt.state == "needs_input")
        return [record.id for record in records if record and record.outcome == "needs_input" and not record.discarded]

    # Stopping and discarding

    def kill(self, reason: api.Error = BY_THE_USER) -> api.Record:
        self.stop(reason)
        return self.record()

    def stop(self, reason: api.Error = BY_THE_USER) -> bool:
        """Stop the run, and any tasks that a dead run left. Returns once they are gone, and says if there were any."""
        had_any = False
        while True:
            if is_running := self.folder.is_running():
                self.folder.stop_request.touch()
            live = [record.id for record in self.sessions() if not record.outcome]
            if not (is_running or live):
                break
            had_any = True
            Control().kill(live, reason)
            time.sleep(0.05)
        if address := busy_cluster(self.journal.read_attempts()):
            self._stop_on_cluster(address)
        return had_any or bool(address)

    def _stop_on_cluster(self, address: str) -> None:
        """Make a run that is stopped from its start. It adopts the tasks, ends them and brings their work home."""
        plan, cancelled = plan_as_run(self.plan_id), Control()
        cancelled.cancel()
        try:
            self.run_here(self.state(), lambda: self.run_read_plan(plan, RunOptions(cluster=address), cancelled))
        except NoScheduler:
            with self.folder.held(_IN_USE):
                for attempt in self.journal.read_attempts().values():
                    if attempt.is_on_cluster:
                        attempt.give_up("lost", api.Error("cluster", f"Its cluster, at {address}, is gone."))
                        self.journal.add(attempt)

    def discard(self) -> api.Record:
        record = self.record()
        self.forget()
        return replace(record, discarded=True)

    def forget(self, repository: api.Repository | None = None) -> bool:
        """Drop its progress, commits and workspaces, and say if it had any. The user's files stay as they are."""
        try:
            had_progress = self.journal.read_header() is not None
        except DamagedJournal:  # this is the remedy for that
            had_progress = True
        if not self.exists() or self.journal.is_discarded():
            return False
        if not repository and (root := Path(self.state().repository)).is_dir():
            repository = api.Repository.find(root)
        record = last = None
        with suppress(api.DispatchError):  # what is damaged leaves nothing to show
            record, last = self.verdict(), self.status()
        with self.folder.held(_IN_USE):
            if busy_cluster(self.journal.read_attempts()):
                raise api.DispatchError("That plan has tasks on a cluster. End them with `dispatch plan stop` first.")
            records = self.sessions()
            Control().kill([record.id for record in records if not record.outcome], BY_THE_USER)
            release_sessions(record.id for record in records if not record.applied)
            if repository:
                Commits(repository, self.plan_id).drop()
            if record and last:
                self._keep_only_the_account(record, last)
            else:
                self.journal.erase()
        _prune_discarded()
        return had_progress

    def _keep_only_the_account(self, verdict: Verdict, last: PlanStatus) -> None:
        """Erase the progress, and leave the latest run's verdict and status, both marked as discarded."""
        last.state, last.discarded, last.file_changed, last.approvals = "discarded", True, False, []
        for task in last.having("running"):  # an orphan of a dead run, which has just been stopped
            task.state, task.outcome, task.step = "failed", "killed", None
        if last.result:
            last.result.discarded = not last.result.applied
        verdict = replace(verdict, discarded=True, next=next_command(last))
        self.store(replace(self.state(), verdict=msgspec.to_builtins(verdict)))
        api.write_atomically(self.journal.last_status_file, msgspec.json.encode(last))
        self.journal.erase(self.journal.last_status_file, self.folder.path / self.state_file)


def _was_cut_short(verdict: Verdict) -> bool:
    """Say whether a run ended for a reason that none of its tasks shows: a stop, its budget, or a crash."""
    is_crash = not verdict.workspace and verdict.error is not None and verdict.error.kind == "crash"
    return verdict.outcome in ("killed", "lost") or is_crash


def _prune_discarded() -> None:
    with suppress(OSError):  # another discard is at it
        discarded = sorted(filter(PlanJournal.is_discarded, journals()), key=PlanJournal.saved_at, reverse=True)
        for journal in discarded[_DISCARDED_KEPT:]:
            if not journal.folder.is_running():
                shutil.rmtree(journal.folder.path)


def _privileges(options: RunOptions) -> list[str]:
    flags = {
        "--sandbox none": options.unconfined,
        "--apply": options.apply,
        "--cluster": bool(options.cluster),
        "--allow-read": bool(options.allow_read),
        "--allow-host": bool(options.allow_host),
        "--network open": options.network == "open",
    }
    return [flag for flag, is_given in flags.items() if is_given]


def _plain(request: PlanRequest) -> dict[str, Any]:
    return dict(msgspec.to_builtins(request))
