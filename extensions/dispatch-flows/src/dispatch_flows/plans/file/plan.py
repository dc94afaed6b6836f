"""A plan that has been read and found valid."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from dispatch_core import api
from dispatch_flows.plans.file import placeholders
from dispatch_flows.plans.file.identity import digest, plan_id
from dispatch_flows.plans.file.schema import INCIDENTAL, Heading, Spec

DEFAULT_JOBS = 4
MOST_TASKS = 10_000
TOO_MANY = f"A plan may have at most {MOST_TASKS:,} tasks. Split it into several, or set 'batch'."


class Group(Struct, dict=True, omit_defaults=True):
    """One table of the file: a task, or with `each` a task for every batch of files. Needs run between groups."""

    name: str
    spec: Spec
    batches: list[list[str]] = []  # while `each` has matched nothing, one task with no files stands for the group
    fault: str | None = None  # why `each` could not be matched against the work of its needs
    own_choices: frozenset[str] = frozenset()  # those keys of WHO_WORKS that the table sets itself

    @property
    def size(self) -> int:
        return len(self.batches) or 1

    @property
    def batch_limits(self) -> tuple[int | None, int | None]:
        return self.spec.batch, self.spec.batch_tokens

    @cached_property
    def tasks(self) -> list["PlanTask"]:
        return [PlanTask(self._name_for(paths), self, paths) for paths in self.batches or [[]]]

    @cached_property
    def definition(self) -> str:
        """Changes when the work that is asked for does."""
        asked = msgspec.to_builtins(self.spec)
        return digest({key: value for key, value in asked.items() if key not in INCIDENTAL or key in self.own_choices})

    def _name_for(self, paths: list[str]) -> str:
        if not paths:
            return self.name
        if len(paths) == 1:
            return f"{self.name}:{paths[0]}"
        return f"{self.name}:{paths[0]}+{len(paths) - 1}"


class PlanTask(Struct, eq=False):
    name: str
    group: Group
    paths: list[str]

    @property
    def spec(self) -> Spec:
        return self.group.spec

    @property
    def title(self) -> str:
        title = self.spec.title
        if title and self.paths:
            return placeholders.in_text(title, self.paths)
        return title or self.name

    @property
    def prompt(self) -> str:
        """What the worker is asked, or for a shell step its commands."""
        if self.spec.run:
            return "\n".join(self.commands)
        return placeholders.in_prompt(self.spec.prompt, self.paths) if self.paths else self.spec.prompt

    @property
    def commands(self) -> list[str]:
        return placeholders.in_commands(self.spec.run, self.paths) if self.paths else self.spec.run

    @property
    def only(self) -> list[str]:
        return placeholders.in_patterns(self.spec.only, self.paths) if self.paths else self.spec.only

    @property
    def verify(self) -> list[str] | None:
        lines = self.spec.verify
        return placeholders.in_commands(lines, self.paths) if lines and self.paths else lines


class Choice(Struct):
    """What a worker's name stands for."""

    backend: str
    model: str | None


class Plan(Struct, dict=True, kw_only=True):
    file: Path
    repository: api.Repository
    heading: Heading
    base: str | None  # None: the files that the user sees
    concurrency: dict[str, int]  # by backend: the lower of the user's limit and the file's
    groups: dict[str, Group]  # each after its needs
    workers: dict[str, Choice]  # by the name that the file uses
    shown_as: str  # the file, as the user named it
    checksum: int | None = None  # of the file's text
    # These come from whoever starts the run, and never from the file.
    unconfined: bool = False
    allowed: dict[str, Any] = {}  # fields of `Task` that widen the sandbox
    parent: str | None = None

    @cached_property
    def id(self) -> str:
        return plan_id(self.file, self.repository)

    @property
    def title(self) -> str:
        return self.heading.title or self.file.name

    @cached_property
    def needs(self) -> dict[str, list[str]]:
        return {name: group.spec.needs for name, group in self.groups.items()}

    def tasks(self) -> Iterator[PlanTask]:
        return (task for group in self.groups.values() for task in group.tasks)

    @property
    def size(self) -> int:
        return sum(group.size for group in self.groups.values())

    def own_base(self, group: Group) -> str | None:
        """Return the revision that the group starts from, unless that is the plan's."""
        return None if group.spec.base == self.base else group.spec.base

    def backend(self, group: Group) -> str | None:
        worker = self.first_worker(group)
        return worker.backend if worker else None

    def first_worker(self, group: Group) -> Choice | None:
        """Return the worker that the group tries first, or None where the choice is left to routing."""
        return self.workers.get(group.spec.worker[0]) if group.spec.worker else None
