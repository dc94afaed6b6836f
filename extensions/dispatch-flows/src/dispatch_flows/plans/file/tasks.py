"""From a table under `[tasks]` to a group: the defaults filled in, the prompt read and `each` matched."""

from functools import cached_property
from pathlib import Path
from typing import Any

from dispatch_core import api
from dispatch_flows.plans.file import each, kinds
from dispatch_flows.plans.file.checks import Checks
from dispatch_flows.plans.file.identity import plan_id
from dispatch_flows.plans.file.plan import Group
from dispatch_flows.plans.file.problems import Complain
from dispatch_flows.plans.file.prompt_files import PromptFiles
from dispatch_flows.plans.file.schema import WHO_WORKS, Defaults, Spec, spelt, tidied
from dispatch_flows.plans.store.journal import Attempt, PlanJournal, by_group
from dispatch_flows.settings import FlowSettings

_OPTIONS = frozenset(Defaults.__struct_fields__)


class TaskReader:
    def __init__(self, file: Path, repository: api.Repository, defaults: dict[str, Any], flows: FlowSettings) -> None:
        self.checks = Checks(repository, flows)
        self.faults_of_defaults = self.checks.options(Spec(**defaults))  # not repeated for each task
        self._file, self._repository, self._defaults = file.resolve(), repository, defaults
        self._prompt_files = PromptFiles(self._file, repository)
        self._has_usual_worker = bool(flows.executor or flows.pool)

    def read(self, name: str, table: object, complain: Complain) -> Group:
        own = tidied(table, Spec, complain)
        spec = kinds.fitting_spec(self._defaults, own, self.checks.only_reads(Spec(**self._defaults | own)), complain)
        if not name.strip() or not name.isprintable() or ":" in name:
            complain(f"{name!r} cannot be a task's name. Use printable text with no colon.")
        if not _OPTIONS.isdisjoint(own):
            for fault in self.checks.options(spec):
                if fault not in self.faults_of_defaults:
                    complain(fault)
        if spec.kind == "shell":
            for fault in self.checks.commands(spec.run, "run"):
                complain(fault)
        elif spec.kind != "approval":
            self._read_workers_part(spec, table, complain)
        group = Group(name, spec, own_choices=WHO_WORKS.intersection(own))
        if spec.each and not spec.done:
            self._match(group, complain)
        return group

    def _read_workers_part(self, spec: Spec, table: object, complain: Complain) -> None:
        if not (spec.worker or spec.done or self._has_usual_worker or _tries_to_give(table, "worker", "run")):
            complain('it has no worker. Add worker = "NAME" to it or to [defaults].')
        if spec.kind == "race" and not spec.done:
            for fault in kinds.faults_of_race(spec):
                complain(fault)
        try:
            spec.prompt = self._prompt(spec)
        except api.DispatchError as error:
            complain(str(error))

    def _prompt(self, spec: Spec) -> str:
        if spec.prompt and spec.prompt_file:
            raise api.DispatchError("it has both 'prompt' and 'prompt_file'. Remove one.")
        prompt = self._prompt_files.read(spec.prompt_file) if spec.prompt_file else spec.prompt
        if not (prompt.strip() or spec.done):
            raise api.DispatchError('it has no prompt. Add prompt = "what to do", or run = "a command".')
        if "\0" in prompt:
            raise api.DispatchError("its prompt holds a NUL character. Remove it, or save the file as UTF-8.")
        return prompt

    def _match(self, group: Group, complain: Complain) -> None:
        """Match `each` against today's files. A task with needs is matched again once their work is there."""
        spec = group.spec
        faults = self.checks.patterns(spec.cwd, spec.each)
        for fault in faults:
            complain(fault)
        if faults or self.checks.place(spec):
            return
        files = each.Files(self._repository, self._repository.resolve(spec.base) if spec.base else None)
        try:
            group.batches = each.batches_of(group, files, self._attempts.get(group.name, []))
        except api.DispatchError as error:
            complain(str(error))
        else:
            if not (group.batches or spec.needs):
                complain(each.no_match(spec))

    @cached_property
    def _attempts(self) -> dict[str, list[Attempt]]:
        return by_group(PlanJournal(plan_id(self._file, self._repository)).read_attempts().values())


def _tries_to_give(table: object, *keys: str) -> bool:
    """Say whether the table has one of these keys, and not as an empty list. A wrong value has had its complaint."""
    return isinstance(table, dict) and any(spelt(key) in keys and value != [] for key, value in table.items())
