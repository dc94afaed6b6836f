"""Matching `each` against the files as a task's needs have left them."""

from collections.abc import Iterable

from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.plans.file import each
from dispatch_flows.plans.file.plan import MOST_TASKS, TOO_MANY, Group, Plan
from dispatch_flows.plans.state.commits import Commits
from dispatch_flows.plans.state.progress import Progress
from dispatch_flows.plans.store.journal import Attempt, PlanJournal, by_group


class Matcher:
    def __init__(self, commits: Commits, base: str, attempts: Iterable[Attempt]) -> None:
        self._commits, self._base, self._attempts = commits, base, by_group(attempts)

    def __call__(self, group: Group, progress: Progress) -> Group:
        """Return the group with its batches, or with none and the reason."""
        plan, attempts = progress.plan, self._attempts.get(group.name, [])
        try:
            merged = self._commits.merged(self._base, progress.passed_attempts(group.spec.needs))
            files = each.Files(plan.repository, self._commits.as_a_task_sees(merged, self._base, plan.own_base(group)))
            counting = [attempt for attempt in attempts if attempt.stamp == progress.stamp(group)]
            batches = each.batches_of(
                group, files, attempts, also=self._removed_by_applied_work(group, files, counting)
            )
        except api.DispatchError as error:
            return replace(group, batches=[], fault=str(error))
        if plan.size - group.size + len(batches) > MOST_TASKS:
            return replace(group, batches=[], fault=TOO_MANY)
        return replace(group, batches=batches, fault=None)

    def _removed_by_applied_work(self, group: Group, files: each.Files, attempts: list[Attempt]) -> list[str]:
        """List the files of tasks whose work has been applied. A later task may have removed them, and that too."""
        paths = []
        for attempt in attempts:
            is_gone = not all(files.has(f"{group.spec.cwd}/{path}") for path in attempt.paths)
            if is_gone and attempt.state == "passed" and self._commits.is_part_of(str(attempt.commit), self._base):
                paths += attempt.paths
        return paths


def as_the_next_run_finds(plan: Plan) -> Plan:
    """Return the plan with each `each` matched that can be by now. This changes nothing of the plan's progress."""
    journal = PlanJournal(plan.id)
    has_any = any(group.spec.each and group.spec.needs for group in plan.groups.values())
    if not (has_any and (header := journal.read_header())):
        return plan
    commits, attempts = Commits(plan.repository, plan.id), journal.read_attempts()
    matcher = Matcher(commits, commits.next_base(header, plan.base), attempts.values())
    return Progress(plan, attempts, journal.approved(), matcher).plan
