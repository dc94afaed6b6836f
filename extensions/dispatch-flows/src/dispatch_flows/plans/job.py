"""A plan as a job. Its id stays the same from run to run, and its verdict is that of the latest run."""

import time
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.plans.cluster.connection import NoScheduler
from dispatch_flows.plans.discarding import IN_USE, discard
from dispatch_flows.plans.file.plan import Plan
from dispatch_flows.plans.file.reading import plan_as_run, read_plan
from dispatch_flows.plans.running.run import RunOptions, run_with_lock
from dispatch_flows.plans.state.spending import spent_since
from dispatch_flows.plans.store.journal import busy_cluster
from dispatch_flows.plans.stored_job import PlanRequest, StoredPlan
from dispatch_flows.running.control import BY_THE_USER, Control
from dispatch_flows.running.verdict import Verdict


class PlanJob(StoredPlan):
    # Running

    def state_for(self, plan: Plan, options: RunOptions) -> api.JobState:
        """Make the state to start a run with."""
        file = plan.shown_as if Path(plan.shown_as).resolve() == plan.file else str(plan.file)
        state = self.describe(PlanRequest(file, options).plain(), plan.title, plan.repository.root)
        return replace(state, privileges=_privileges(options))

    def run(self, request: dict[str, Any]) -> Verdict:
        call = msgspec.convert(request, PlanRequest)
        if call.keeps_to_snapshot or (self.journal.snapshot_file.exists() and not Path(call.file).exists()):
            plan = plan_as_run(self.plan_id)
        else:
            plan = read_plan(Path(call.file).absolute(), self.state().repository)
            plan.shown_as = call.file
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
        call.keeps_to_snapshot = False
        return replace(state, request=call.plain(), privileges=_privileges(call.options))

    def go_on_as_approved(self) -> api.Record:
        """Resume the plan that the person saw. An edit made since then must not ride on their approval."""
        state = self.amended(self.state(), api.FollowUp())
        call = replace(msgspec.convert(state.request, PlanRequest), keeps_to_snapshot=True)
        return self.start(replace(state, request=call.plain()))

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
            with self.folder.held(IN_USE):
                for attempt in self.journal.read_attempts().values():
                    if attempt.is_on_cluster:
                        attempt.give_up("lost", api.Error("cluster", f"Its cluster, at {address}, is gone."))
                        self.journal.add(attempt)

    def discard(self) -> api.Record:
        record = self.record()
        discard(self)
        return replace(record, discarded=True)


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
