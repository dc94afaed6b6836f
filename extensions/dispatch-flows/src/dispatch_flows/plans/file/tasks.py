"""From a table under `[tasks]` to a group: the defaults filled in, the prompt read and `each` expanded."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

from dispatch_core import api
from dispatch_flows.plans.file import each
from dispatch_flows.plans.file.checks import Checks
from dispatch_flows.plans.file.identity import plan_id
from dispatch_flows.plans.file.plan import Group
from dispatch_flows.plans.file.problems import Complain
from dispatch_flows.plans.file.schema import INCIDENTAL, WHO_WORKS, Defaults, Spec, spelt, tidied
from dispatch_flows.plans.store.journal import Attempt, PlanJournal
from dispatch_flows.settings import FlowSettings

_PROMPT_LIMIT_MB = 10
_OPTIONS = frozenset(Defaults.__struct_fields__)


class TaskReader:
    def __init__(self, file: Path, repository: api.Repository, defaults: dict[str, Any], flows: FlowSettings) -> None:
        self.checks = Checks(repository, flows)
        self.faults_of_defaults = self.checks.options(Spec(**defaults))  # not repeated for each task
        self._file, self._repository, self._defaults = file.resolve(), repository, defaults
        self._has_usual_worker = bool(flows.executor or flows.pool)

    def read(self, name: str, table: object, complain: Complain) -> Group:
        own = tidied(table, Spec, complain)
        spec = Spec(**self._defaults | own)
        if spec.expect and (spec.only_reads or spec.verify == []):
            if "expect" in own:
                complain("'expect' is judged by verify, on a change. Remove it, or let the task write and be verified.")
            spec.expect = None  # the default is for the other tasks
        if not name.strip() or not name.isprintable() or ":" in name:
            complain(f"{name!r} cannot be a task's name. Use printable text with no colon.")
        if not (spec.worker or spec.done or self._has_usual_worker or _tries_to_name_a_worker(table)):
            complain('it has no worker. Add worker = "NAME" to it or to [defaults].')
        if not _OPTIONS.isdisjoint(own):
            for fault in self.checks.options(spec):
                if fault not in self.faults_of_defaults:
                    complain(fault)
        try:
            spec.prompt = self._prompt(spec)
        except api.DispatchError as error:
            complain(str(error))
        group = Group(name, spec, incidental=INCIDENTAL | WHO_WORKS.difference(own))
        if spec.each and not spec.done:
            self._expand(group, complain)
        return group

    def _prompt(self, spec: Spec) -> str:
        if spec.prompt and spec.prompt_file:
            raise api.DispatchError("it has both 'prompt' and 'prompt_file'. Remove one.")
        prompt = self._read_prompt_file(spec.prompt_file) if spec.prompt_file else spec.prompt
        if not (prompt.strip() or spec.done):
            raise api.DispatchError('it has no prompt. Add prompt = "what to do".')
        if "\0" in prompt:
            raise api.DispatchError("its prompt holds a NUL character. Remove it, or save the file as UTF-8.")
        return prompt

    def _read_prompt_file(self, name: str) -> str:
        """Read a `prompt_file`. Its text goes to a provider, so only files of the project or the plan are allowed."""
        path = Path(os.path.realpath(self._file.parent / name.replace("\0", "")))
        beside_plan = path.parent == self._file.parent and path.suffix.lower() in (".md", ".txt")
        if not (beside_plan or path.is_relative_to(self._repository.root)):
            raise api.DispatchError(f"'{name}' is outside the repository, and no .md or .txt file beside the plan.")
        return api.read_text(path, name, _PROMPT_LIMIT_MB)

    def _expand(self, group: Group, complain: Complain) -> None:
        faults = self.checks.patterns(group.spec.cwd, group.spec.each)
        for fault in faults:
            complain(fault)
        if not (faults or self.checks.place(group.spec)):
            try:
                group.paths = each.paths_of(group, self._repository, self._attempts)
            except api.DispatchError as error:
                complain(str(error))

    @cached_property
    def _attempts(self) -> list[Attempt]:
        return list(PlanJournal(plan_id(self._file, self._repository)).read_attempts().values())


def _tries_to_name_a_worker(table: object) -> bool:
    """Say whether the table has a `worker` that is not an empty list. A wrong value has had its own complaint."""
    return isinstance(table, dict) and any(spelt(key) == "worker" and value != [] for key, value in table.items())
