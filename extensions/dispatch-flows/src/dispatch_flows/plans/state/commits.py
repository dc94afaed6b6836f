"""A plan's commits. They are pinned under refs of its own, so they outlive the sessions that made them."""

from collections.abc import Sequence
from contextlib import suppress

from dispatch_core import api, command
from dispatch_flows.plans.file.identity import digest
from dispatch_flows.plans.store.journal import Attempt, Header

_TASK = "plan task: "


class Commits:
    def __init__(self, repository: api.Repository, plan_id: str) -> None:
        self.repository = repository
        self.prefix = f"plan-{plan_id}"

    def pin(self, name: str, commit: str) -> str:
        self.repository.pin(f"{self.prefix}/{name}", commit)
        return commit

    def pin_task(self, task: str, commit: str) -> str:
        return self.pin(f"tasks/{digest(task)}", commit)

    def drop(self) -> None:
        self.repository.unpin(self.prefix)

    def have_same_files(self, one: str, other: str) -> bool:
        return self.repository.tree(one) == self.repository.tree(other)

    def next_base(self, header: Header, revision: str | None) -> str:
        """Commit the files to build on now, as a descendant of the earlier base, so that earlier work merges in."""
        earlier, result = header.base, header.result
        repository = self.repository
        now = repository.starting_point(revision)[0] if revision else repository.snapshot()
        if not earlier:
            return now
        if not repository.resolve(earlier):
            raise api.DispatchError(
                f"This plan's commits are gone from {repository.root}. `dispatch plan discard` lets it start afresh."
            )
        if (tree := repository.tree(now)) == repository.tree(earlier):
            return earlier
        base = repository.commit(tree, now, earlier, message="plan: the files changed between runs")
        if result and result.commit and self._holds(base, result.commit, api.session_if_kept(result.session)):
            return repository.commit(tree, base, result.commit, message="plan: the result was applied")
        return base

    def _holds(self, base: str, result: str, merge: api.Record | None) -> bool:
        """Say whether the base holds all of the result, or after an apply any of it. The rest is the user's edit."""
        repository, tree = self.repository, self.repository.tree(base)
        with suppress(api.Conflict):
            if repository.merge(base, result) == tree:
                return True
        if not (merge and merge.applied and merge.base):
            return False
        try:
            return repository.transplant(result, merge.base, base) != tree
        except api.Conflict:
            return True

    def merged(self, base: str, attempts: Sequence[Attempt]) -> str:
        """Merge the work of these attempts into the base. Raises `Conflict`, naming the files and the tasks."""
        commits = list(dict.fromkeys(attempt.commit for attempt in attempts if attempt.commit))
        if not any(attempt.base == base for attempt in attempts):
            commits.append(base)
        # In pairs, since adding one at a time to a long chain of merges takes quadratic time.
        while len(commits) > 1:
            odd = commits[-1:] if len(commits) % 2 else []
            commits = [*map(self._merge, commits[::2], commits[1::2]), *odd]
        return commits[0]

    def as_a_task_sees(self, start: str, base: str, own_base: str | None) -> str:
        """Move the work of a task's needs from the plan's base to its own, if it has one. Raises `Conflict`."""
        if not own_base:
            return start
        return self.moved(base, start, self.repository.starting_point(own_base)[0])

    def is_part_of(self, commit: str, later: str) -> bool:
        return self.repository.git.start("merge-base", "--is-ancestor", commit, later).finish()[0] == 0

    def _merge(self, ours: str, theirs: str) -> str:
        try:
            return self.repository.commit(self.repository.merge(ours, theirs), ours, theirs, message="plan: merge")
        except api.Conflict as conflict:
            sides = [self._authors(one, other, conflict.paths) for one, other in ((ours, theirs), (theirs, ours))]
            names = " and ".join(command.name_some(side) or "your own files" for side in sides)
            remedy = "Make one task need the other." if all(sides) else "Undo your edit, or edit the task to redo it."
            files = command.name_some(conflict.paths, 10)
            raise api.Conflict(f"{names} conflict in {files}. {remedy}", conflict.paths) from None

    def _authors(self, commit: str, without: str, paths: list[str]) -> list[str]:
        """Name the tasks on this side that touched the paths, or all of them if none did, as after a rename."""
        for specs in ([f":(literal){path}" for path in paths[:100]], []):
            asked = ("--no-merges", "--no-commit-header", "--format=%s", commit, f"^{without}", "--", *specs)
            subjects = self.repository.git("rev-list", *asked).splitlines()
            if names := sorted(line.removeprefix(_TASK) for line in subjects if line.startswith(_TASK)):
                return names
        return []

    def work_of(self, attempt: Attempt, record: api.Record) -> str:
        """Pin what the session changed, as one commit on the attempt's start. Raises `Conflict`."""
        if not (record.files and record.base and record.commit):
            return attempt.start
        return self.pin_task(attempt.task, self.moved(record.base, record.commit, attempt.start, _TASK + attempt.task))

    def moved(self, before: str, after: str, onto: str, message: str = "plan: earlier work") -> str:
        """Make a commit on `onto` with the change from `before` to `after`. Raises `Conflict`."""
        tree = f"{after}^{{tree}}" if before == onto else self.repository.transplant(before, after, onto)
        return self.repository.commit(tree, onto, message=message)

    def carried_over(self, interrupted: Attempt, onto: str) -> str | None:
        """Move the half-done work of an attempt onto a commit. Returns None if it has none, or that no longer fits."""
        if interrupted.commit and interrupted.has_work:
            with suppress(api.Conflict):
                return self.moved(interrupted.start, interrupted.commit, onto)
        return None
