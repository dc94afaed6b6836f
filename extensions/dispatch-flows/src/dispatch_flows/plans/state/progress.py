"""Which tasks have passed and which may start, given a plan, the attempts so far and the approvals."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from graphlib import TopologicalSorter

from msgspec.structs import replace

from dispatch_flows.plans.file.identity import digest
from dispatch_flows.plans.file.plan import Group, Plan, PlanTask
from dispatch_flows.plans.store.journal import Attempt

Match = Callable[[Group, "Progress"], Group]


class Progress:
    """An attempt counts only while its stamp fits. So an edit or a rerun undoes a pass, and all built on it.

    `match` finds the files of a group that has both `each` and needs, once those have passed. `plan` then has them.
    """

    def __init__(
        self, plan: Plan, attempts: Mapping[str, Attempt], approved: Iterable[str] = (), match: Match | None = None
    ) -> None:
        self.plan = replace(plan, groups=dict(plan.groups))
        self.plan.id = plan.id
        self.awaited: dict[str, str] = {}  # for each group that waits for a person, the stamp to approve
        self.revision = 0  # grows when `plan` or `awaited` changes, or a task passes with no attempt
        self._attempts, self._approved, self._match = attempts, set(approved), match
        self._groups = TopologicalSorter(plan.needs)
        self._groups.prepare()
        self._stamps: dict[str, str] = {}  # of the groups whose needs are met
        self._left: dict[str, set[str]] = {}  # their tasks that have yet to pass
        self._outputs: dict[str, str] = {}  # for each complete group, a digest of the attempts that it hands on
        self.open_at_first = self._open()

    def stamp(self, group: Group) -> str | None:
        """Return the stamp that an attempt at its tasks must have to count, or None while its needs are not met."""
        return self._stamps.get(group.name)

    def attempt(self, task: PlanTask) -> Attempt | None:
        attempt = self._attempts.get(task.name)
        if attempt and attempt.stamp == self.stamp(task.group) and attempt.batch in ([], task.paths):
            return attempt
        return None

    def has_passed(self, task: PlanTask) -> bool:
        if task.spec.done:
            return True
        if task.spec.kind == "approval":
            return self._approval_stamp(task.group) in self._approved
        attempt = self.attempt(task)
        return bool(attempt and attempt.state == "passed")

    def advance(self, passed: PlanTask) -> list[PlanTask]:
        """Note that a task has passed, and return the tasks that may start because of it."""
        self._left[passed.group.name].remove(passed.name)
        self._close_if_complete(passed.group)
        return self._open()

    def take_in(self, approved: set[str]) -> list[PlanTask]:
        """Note the approvals that have been given by now, and return the tasks that may start because of them."""
        self._approved, opened = approved, []
        for name in [name for name, stamp in self.awaited.items() if stamp in approved]:
            del self.awaited[name]
            opened += self._open_group(self.plan.groups[name])
        return opened + self._open()

    def open_tokens(self) -> set[str]:
        """Return the tokens of the attempts that an earlier run left and that still count."""
        return {attempt.token for attempt in map(self.attempt, self.open_at_first) if attempt}

    def passed_attempts(self, groups: Iterable[str]) -> list[Attempt]:
        """List the passed attempts of these groups. A task that does no work hands on those that it needs."""
        names, seen, found = deque(groups), set(), []
        while names:
            name = names.popleft()
            if name in seen:
                continue
            seen.add(name)
            group = self.plan.groups[name]
            if group.spec.does_no_work:
                names += group.spec.needs
            found += [attempt for attempt in map(self.attempt, group.tasks) if attempt and attempt.state == "passed"]
        return found

    def tips(self) -> list[Attempt]:
        """List the passed attempts that no other builds on. Together they hold all the work."""
        working = (group for group in self.plan.groups.values() if not group.spec.does_no_work)
        holding = {group.name for group in working if any(map(self.has_passed, group.tasks))}
        covered = {other for name in holding for other in self.plan.needs[name]}
        return self.passed_attempts(name for name in self.plan.groups if name in holding and name not in covered)

    def result_stamp(self) -> str:
        """Return a value that changes when the work to merge does, or the way to verify it."""
        return digest(sorted(attempt.token for attempt in self.tips()), self.plan.heading.verify)

    def _open(self) -> list[PlanTask]:
        opened = []
        while names := self._groups.get_ready():
            for name in names:
                group = self.plan.groups[name]
                self._stamps[name] = digest(group.definition, self._inputs(group))
                if self._match and group.spec.each and group.spec.needs and not group.spec.done:
                    group = self.plan.groups[name] = self._match(group, self)
                    self.revision += 1
                opened += self._open_group(group)
        return opened

    def _open_group(self, group: Group) -> list[PlanTask]:
        left = [task for task in group.tasks if not self.has_passed(task)]
        self._left[group.name] = {task.name for task in left}
        self._close_if_complete(group)
        if group.spec.approve and not group.spec.hold:
            self.revision += 1
            if left and (stamp := self._approval_stamp(group)) not in self._approved:
                self.awaited[group.name] = stamp
                return []
        return left

    def _approval_stamp(self, group: Group) -> str:
        """Return what an approval is given for: the task as it is written, its files and the work that it builds on."""
        return digest(group.name, self.stamp(group), sorted(path for batch in group.batches for path in batch))

    def _close_if_complete(self, group: Group) -> None:
        if self._left[group.name]:
            return
        if group.spec.does_no_work:
            handed_on = self._inputs(group)
        else:
            handed_on = [self._attempts[task.name].token for task in group.tasks]
        self._outputs[group.name] = digest(handed_on)
        self._groups.done(group.name)

    def _inputs(self, group: Group) -> list[str]:
        return sorted(self._outputs[other] for other in group.spec.needs)
