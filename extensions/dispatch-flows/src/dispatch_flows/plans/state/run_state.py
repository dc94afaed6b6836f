"""What a run knows of its plan, kept in step with the journal. Only the holder of the plan's lock has one."""

import os

from dispatch_core import api
from dispatch_flows.plans.file.plan import Plan, PlanTask
from dispatch_flows.plans.state.commits import Commits
from dispatch_flows.plans.state.outcomes import update_attempt
from dispatch_flows.plans.state.progress import Progress
from dispatch_flows.plans.state.sessions import sessions_of
from dispatch_flows.plans.store.journal import Attempt, Header, PlanJournal, Result


class RunState:
    def __init__(self, plan: Plan, journal: PlanJournal) -> None:
        self.plan, self.journal = plan, journal
        self.header = journal.read_header() or Header(file=str(plan.file), repository=str(plan.repository.root))
        self.attempts = journal.compact()
        self.progress = Progress(plan, self.attempts)
        self.sessions = sessions_of(plan.id)  # of earlier runs
        self.commits = Commits(plan.repository, plan.id)

        result = self.header.result or Result(stamp="")
        self.base = self.commits.base_after(
            self.header.base, plan.base, result.commit, api.session_if_kept(result.session)
        )
        self.header.total, self.header.passed = plan.size, sum(map(self.progress.has_passed, plan.tasks()))
        self.save_header()

    def keep_base(self) -> str:
        """Pin the base once a task builds on it. A run with nothing to do must not tie the plan to today's files."""
        if self.header.base != self.base:
            self.header.base = self.commits.pin("base", self.base)
            self.save_header()
        return self.base

    def write(self, attempt: Attempt) -> None:
        self.attempts[attempt.task] = attempt
        self.journal.add(attempt)

    def settle(self, task: PlanTask, attempt: Attempt, record: api.Record) -> None:
        """Write down how the attempt ended. Its commit is pinned before the journal names it."""
        update_attempt(attempt, record, task.spec)
        if _removes_its_file(task, record):
            attempt.removed_its_file_as = task.group.definition
        try:
            if record.commit:
                attempt.commit = self.commits.work_of(attempt, record)
        except api.Conflict as conflict:
            attempt.state, attempt.error = "blocked", api.Error("conflict", f"Its base is not the plan's. {conflict}")
        self.write(attempt)

    def advance(self, passed: PlanTask) -> list[PlanTask]:
        """Count a pass, and return the tasks that may start because of it."""
        self.header.passed += 1
        self.save_header()
        return self.progress.advance(passed)

    def save_header(self) -> None:
        self.journal.write_header(self.header)


def _removes_its_file(task: PlanTask, record: api.Record) -> bool:
    removed = [file.old_path or file.path for file in record.files if file.status in ("deleted", "renamed")]
    return task.path is not None and os.path.normpath(os.path.join(task.spec.cwd, task.path)) in removed
