"""Which tasks have passed and which may start, given a plan and the attempts so far."""

from collections import deque
from collections.abc import Iterable, Mapping
from graphlib import TopologicalSorter

from dispatch_flows.plans.file.identity import digest
from dispatch_flows.plans.file.plan import Group, Plan, PlanTask
from dispatch_flows.plans.store.journal import Attempt


class Progress:
    """An attempt counts only while its stamp fits. So an edit or a rerun undoes a pass, and all built on it."""

    def __init__(self, plan: Plan, attempts: Mapping[str, Attempt]) -> None:
        self._plan, self._attempts = plan, attempts
        self._groups = TopologicalSorter(plan.needs)
        self._groups.prepare()
        self._stamps: dict[str, str] = {}  # of the groups whose needs are met
        self._left: dict[str, set[str]] = {}  # their tasks that have yet to pass
        self._outputs: dict[str, str] = {}  # for each complete group, a digest of the attempts that it hands on
        self.open_at_first = self._open()

    def stamp(self, task: PlanTask) -> str | None:
        """Return the stamp that an attempt at the task must have to count, or None while its needs are not met."""
        return self._stamps.get(task.group.name)

    def attempt(self, task: PlanTask) -> Attempt | None:
        attempt = self._attempts.get(task.name)
        return attempt if attempt and attempt.stamp == self.stamp(task) else None

    def has_passed(self, task: PlanTask) -> bool:
        attempt = self.attempt(task)
        return task.spec.done or bool(attempt and attempt.state == "passed")

    def advance(self, passed: PlanTask) -> list[PlanTask]:
        """Note that a task has passed, and return the tasks that may start because of it."""
        self._left[passed.group.name].remove(passed.name)
        self._close_if_complete(passed.group)
        return self._open()

    def open_tokens(self) -> set[str]:
        """Return the tokens of the attempts that an earlier run left and that still count."""
        return {attempt.token for attempt in map(self.attempt, self.open_at_first) if attempt}

    def passed_attempts(self, groups: Iterable[str]) -> list[Attempt]:
        """List the passed attempts of these groups. A task that is marked as done hands on those that it needs."""
        names, seen, found = deque(groups), set(), []
        while names:
            if (name := names.popleft()) not in seen:
                seen.add(name)
                group = self._plan.groups[name]
                names += group.spec.needs if group.spec.done else ()
                found += [a for a in map(self.attempt, group.tasks) if a and a.state == "passed"]
        return found

    def tips(self) -> list[Attempt]:
        """List the passed attempts that no other builds on. Together they hold all the work."""
        groups = self._plan.groups.values()
        holding = {group.name for group in groups if not group.spec.done and any(map(self.has_passed, group.tasks))}
        covered = {other for name in holding for other in self._plan.needs[name]}
        return self.passed_attempts(name for name in self._plan.groups if name in holding and name not in covered)

    def result_stamp(self) -> str:
        """Return a value that changes when the work to merge does, or the way to verify it."""
        return digest(sorted(attempt.token for attempt in self.tips()), self._plan.heading.verify)

    def _open(self) -> list[PlanTask]:
        opened = []
        while names := self._groups.get_ready():
            for name in names:
                group = self._plan.groups[name]
                self._stamps[name] = digest(group.definition, self._inputs(group))
                left = [task for task in group.tasks if not self.has_passed(task)]
                self._left[name] = {task.name for task in left}
                opened += left
                self._close_if_complete(group)
        return opened

    def _close_if_complete(self, group: Group) -> None:
        if not self._left[group.name]:
            handed_on = self._inputs(group) if group.spec.done else [self._attempts[t.name].token for t in group.tasks]
            self._outputs[group.name] = digest(handed_on)
            self._groups.done(group.name)

    def _inputs(self, group: Group) -> list[str]:
        return sorted(self._outputs[other] for other in group.spec.needs)
