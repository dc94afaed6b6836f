"""What a run knows of its plan, kept in step with the journal. Only the holder of the plan's lock has one."""

import os

from dispatch_core import api
from dispatch_flows.plans.file.plan import Plan, PlanTask
from dispatch_flows.plans.file.snapshot import save_snapshot
from dispatch_flows.plans.state.commits import Commits
from dispatch_flows.plans.state.matching import Matcher
from dispatch_flows.plans.state.outcomes import holds_the_work, take_back_rejected, update_attempt
from dispatch_flows.plans.state.progress import Progress
from dispatch_flows.plans.state.sessions import sessions_of
from dispatch_flows.plans.store.journal import Attempt, Header, PlanJournal


class RunState:
    def __init__(self, plan: Plan, journal: PlanJournal) -> None:
        self.journal = journal
        self.header = journal.read_header() or Header(file=str(plan.file), repository=str(plan.repository.root))
        self.attempts = journal.compact()
        for rejected in take_back_rejected(self.attempts):
            journal.add(rejected)
        self.sessions = sessions_of(plan.id)  # of earlier runs
        self.commits = Commits(plan.repository, plan.id)
        self.base = self.commits.next_base(self.header, plan.base)
        matcher = Matcher(self.commits, self.base, self.attempts.values())
        self.progress = Progress(plan, self.attempts, journal.approved(), matcher)
        self.plan = self.progress.plan
        self._saved_revision = -1
        self._save_if_revised()
        journal.last_status_file.unlink(missing_ok=True)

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
            if record.commit and holds_the_work(record):
                attempt.commit = self.commits.work_of(attempt, record)
        except api.Conflict as conflict:
            attempt.state, attempt.error = "blocked", api.Error("conflict", f"Its base is not the plan's. {conflict}")
        self.write(attempt)

    def advance(self, passed: PlanTask) -> list[PlanTask]:
        """Count a pass, and return the tasks that may start because of it."""
        self.header.passed += 1
        opened = self.progress.advance(passed)
        if not self._save_if_revised():
            self.save_header()
        return opened

    def newly_approved(self) -> list[PlanTask]:
        """Return the tasks that may start because of an approval that has been given meanwhile."""
        if not self.progress.awaited:
            return []
        opened = self.progress.take_in(self.journal.approved())
        self._save_if_revised()
        return opened

    def save_header(self) -> None:
        self.journal.write_header(self.header)

    def _save_if_revised(self) -> bool:
        progress, header = self.progress, self.header
        if progress.revision == self._saved_revision:
            return False
        save_snapshot(self.plan)
        header.total, header.passed = self.plan.size, sum(map(progress.has_passed, self.plan.tasks()))
        header.awaited = dict(progress.awaited)
        self.save_header()
        self._saved_revision = progress.revision
        return True


def _removes_its_file(task: PlanTask, record: api.Record) -> bool:
    removed = {file.old_path or file.path for file in record.files if file.status in ("deleted", "renamed")}
    return any(os.path.normpath(os.path.join(task.spec.cwd, path)) in removed for path in task.paths)
