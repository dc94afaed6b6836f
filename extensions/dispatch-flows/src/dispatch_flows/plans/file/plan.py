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


class Group(Struct, dict=True):
    """One table of the file: a task, or with `each` a task for every file. Dependencies run between groups."""

    name: str
    spec: Spec
    paths: list[str] | None = None
    incidental: frozenset[str] = INCIDENTAL

    @property
    def size(self) -> int:
        return 1 if self.paths is None else len(self.paths)

    @cached_property
    def tasks(self) -> list["PlanTask"]:
        if self.paths is None:
            return [PlanTask(self.name, self, None)]
        return [PlanTask(f"{self.name}:{path}", self, path) for path in self.paths]

    @cached_property
    def definition(self) -> str:
        """Changes when the work that is asked for does."""
        asked = msgspec.to_builtins(self.spec)
        return digest({key: value for key, value in asked.items() if key not in self.incidental})


class PlanTask(Struct, eq=False):
    name: str
    group: Group
    path: str | None

    @property
    def spec(self) -> Spec:
        return self.group.spec

    @property
    def title(self) -> str:
        title = self.spec.title
        if title and self.path:
            return placeholders.in_text(title, self.path)
        return title or self.name

    @property
    def prompt(self) -> str:
        return placeholders.in_prompt(self.spec.prompt, self.path) if self.path else self.spec.prompt

    @property
    def only(self) -> list[str]:
        patterns = self.spec.only
        return [placeholders.in_pattern(pattern, self.path) for pattern in patterns] if self.path else patterns

    @property
    def verify(self) -> list[str] | None:
        lines = self.spec.verify
        return [placeholders.in_command(line, self.path) for line in lines] if lines and self.path else lines


class Plan(Struct, dict=True, kw_only=True):
    file: Path
    repository: api.Repository
    heading: Heading
    base: str | None  # None: the files that the user sees
    concurrency: dict[str, int]  # by backend: the lower of the user's limit and the file's
    groups: dict[str, Group]  # each after its needs
    workers: dict[str, api.Worker]  # by the name that the file uses
    shown_as: str  # the file, as the user named it
    unconfined: bool = False  # by the user's `--sandbox none`, never by the file
    allowed: dict[str, Any] = {}  # fields of `Task` that widen the sandbox, likewise by the user's flags only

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

    @cached_property
    def size(self) -> int:
        return sum(group.size for group in self.groups.values())

    def backend(self, group: Group) -> str | None:
        worker = self.first_worker(group)
        return worker.backend if worker else None

    def first_worker(self, group: Group) -> api.Worker | None:
        """Return the worker that the group tries first, or None where the choice is left to routing."""
        return self.workers.get(group.spec.worker[0]) if group.spec.worker else None
