"""A plan as a job. Its id stays the same from run to run, and its verdict is that of the latest run."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.jobs.base import JobWithVerdict
from dispatch_flows.plans.cluster.connection import NoScheduler
from dispatch_flows.plans.file.plan import Plan
from dispatch_flows.plans.file.reading import plan_with_id, read_plan
from dispatch_flows.plans.running.run import RunOptions, run_with_lock, verdict_of_plan
from dispatch_flows.plans.state.commits import Commits
from dispatch_flows.plans.state.sessions import release_sessions
from dispatch_flows.plans.store.journal import Attempt, DamagedJournal, PlanJournal, busy_cluster
from dispatch_flows.running.control import BY_THE_USER, Control
from dispatch_flows.running.verdict import Verdict

_IN_USE = "That plan is being run. End it with `dispatch plan stop` first."


class PlanRequest(Struct):
    """A `plan run`, as it is stored."""

    file: str
    options: RunOptions
    # Ids sort by age, so the sessions after this one are those that --max-cost covers, however often it is resumed.
    began: str = field(default_factory=api.new_id)


class PlanJob(JobWithVerdict):
    prefix = "plan"
    kept = None  # a plan stays until it is discarded

    @classmethod
    def of(cls, plan_id: str) -> "PlanJob":
        return cls(f"plan-{plan_id}")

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
            verdict = verdict_of_plan(plan_with_id(self.plan_id), stopped=None)
        except api.DispatchError as error:  # its file is gone, or no longer valid
            return self.verdict_without_result("lost", api.Error("lost", str(error)))
        return replace(verdict, id=verdict.id or self.id)

    # Running

    def state_for(self, plan: Plan, options: RunOptions) -> api.JobState:
        """Make the state to start a run with."""
        file = plan.shown_as if Path(plan.shown_as).resolve() == plan.file else str(plan.file)
        state = self.describe(_plain(PlanRequest(file, options)), plan.title, plan.repository.root)
        return replace(state, privileges=_privileges(options))

    def run(self, request: dict[str, Any]) -> Verdict:
        call = msgspec.convert(request, PlanRequest)
        plan = read_plan(Path(call.file), Path(self.state().repository))
        if call.options.max_cost is not None:
            call.options.max_cost = max(0, call.options.max_cost - self._spent_since(call.began))
        return self.run_read_plan(plan, call.options, Control())

    def run_read_plan(self, plan: Plan, options: RunOptions, caller: Control) -> Verdict:
        """Run the plan with the lock in hand, so that others can watch and stop it."""
        control = caller.within(on_session=self.publish, on_note=self.publish, stop_file=self.folder.stop_request)
        return run_with_lock(plan, options, control)

    def already_running(self) -> str:
        return "That plan is already being run. `dispatch plan status` shows it and `dispatch plan stop` ends it."

    def _spent_since(self, first_id: str) -> float:
        """Add up what this run spent before it was resumed. The sessions that it adopts are counted as it does so."""
        spent = 0.0
        for attempt in self.journal.read_attempts().values():
            for session_id, usage in attempt.used.items():
                if session_id < first_id:
                    continue
                record = None if attempt.cluster else api.session_if_kept(session_id)
                if session_id != attempt.session or not _will_be_adopted(attempt, record):
                    spent += (record.usage if record else usage).cost_usd or 0
        return spent

    # Resuming

    def amended(self, state: api.JobState, changes: api.FollowUp) -> api.JobState:
        call = msgspec.convert(state.request, PlanRequest)
        if changes.max_cost is not None:
            call.options.max_cost = changes.max_cost
        call.options.apply = call.options.apply or changes.apply
        call.options.wait_for_answers = False  # each answer resumes it again
        return replace(state, request=_plain(call), privileges=_privileges(call.options))

    def goes_on_with(self, text: str | None) -> bool:
        if text is None:
            return True
        asking = self._asking_sessions()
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
        plan, cancelled = plan_with_id(self.plan_id), Control()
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
        root = Path(self.state().repository)
        self.forget(api.Repository.find(root) if root.is_dir() else None)
        return replace(record, discarded=True)

    def forget(self, repository: api.Repository | None) -> bool:
        """Drop its progress, commits and workspaces, and say if it had any. The user's files stay as they are."""
        try:
            had_progress = self.journal.read_header() is not None
        except DamagedJournal:  # this is the remedy for that
            had_progress = True
        if not self.exists():
            return False
        with self.folder.held(_IN_USE):
            if busy_cluster(self.journal.read_attempts()):
                raise api.DispatchError("That plan has tasks on a cluster. End them with `dispatch plan stop` first.")
            records = self.sessions()
            Control().kill([record.id for record in records if not record.outcome], BY_THE_USER)
            release_sessions(record.id for record in records if not record.applied)
            if repository:
                Commits(repository, self.plan_id).drop()
            self.journal.erase()
        return had_progress


def run_plan(
    source: Plan | Path | str,
    *,
    jobs: int | None = None,
    max_cost: float | None = None,
    apply: bool = False,
    cluster: str | None = None,
    wait_for_answers: bool = False,
    unconfined: bool = False,
    allow_read: Sequence[str] = (),
    allow_host: Sequence[str] = (),
    network: str | None = None,
    control: Control | None = None,
) -> Verdict:
    """Run what has not passed yet, in this process. The verdict is the merged session's, with the plan's outcome."""
    plan = source if isinstance(source, Plan) else read_plan(Path(source))
    options = RunOptions(jobs, max_cost, apply, cluster, wait_for_answers, unconfined, allow_read, allow_host, network)
    job = PlanJob.of(plan.id)
    state = job.state_for(plan, options)
    return Verdict.of(job.run_here(state, lambda: job.run_read_plan(plan, options, control or Control())))


def stop_plan(plan_id: str) -> bool:
    """Stop a plan's run and its tasks. Returns once they are gone, and says if there were any."""
    return PlanJob.of(PlanJournal(plan_id).id).stop()


def _will_be_adopted(attempt: Attempt, record: api.Record | None) -> bool:
    if attempt.is_on_cluster:
        return True
    if not record or record.discarded or record.outcome in ("killed", "lost") or attempt.state == "passed":
        return False
    return attempt.state in ("running", "needs_input") or record.turns > attempt.turns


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
