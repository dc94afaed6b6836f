"""Checking a table's values against the repository and this machine's settings."""

import os
import re
from collections.abc import Callable

from dispatch_core import api
from dispatch_flows.briefing.roles import briefed
from dispatch_flows.plans.file.plan import Choice
from dispatch_flows.plans.file.schema import Spec
from dispatch_flows.ranking.categories import checked_category
from dispatch_flows.settings import AUTO, FlowSettings


class Checks:
    """Each method returns what is wrong. What many tasks share is checked once."""

    def __init__(self, repository: api.Repository, flows: FlowSettings) -> None:
        self.workers: dict[str, Choice] = {}  # those that it has met, by the name that the file uses
        self._repository, self._flows = repository, flows
        self._settings = api.load_settings(repository.root)
        self._known: dict[tuple[object, ...], list[str]] = {}
        self._reading_roles: set[str] = set()

    def options(self, spec: Spec) -> list[str]:
        """List the faults in the keys that `[defaults]` may hold."""
        faults = [fault for name in spec.worker for fault in self._once(self._worker, name, spec.model, spec.effort)]
        faults += [fault for name in (*spec.planner, *spec.reviewer) for fault in self._once(self._helper, name)]
        faults += self.commands(spec.verify) + self.patterns(spec.cwd, spec.only) + self.place(spec)
        if spec.role:
            faults += self._once(self._role, spec.role)
        if spec.category:
            faults += self._once(checked_category, spec.category)
        if len(spec.worker) > 1 and AUTO in spec.worker:
            faults.append("'auto' stands for the whole pool. Name workers, or give 'auto' alone.")
        if spec.model and (len(spec.worker) > 1 or AUTO in spec.worker):
            faults.append("'model' cannot serve several workers. Name each as WORKER:MODEL.")
        if spec.read_only and spec.sandbox == "workspace-write":
            faults.append("'read_only' contradicts sandbox = \"workspace-write\". Remove one.")
        return faults

    def only_reads(self, spec: Spec) -> bool:
        """Say whether the task may not write, by its own keys or by its role."""
        if spec.role and not spec.run:
            self._once(self._role, spec.role)
            return spec.only_reads or spec.role in self._reading_roles
        return spec.only_reads

    def commands(self, lines: list[str] | None, key: str = "verify") -> list[str]:
        return [fault for line in lines or () for fault in self._once(_command, line, key)]

    def patterns(self, cwd: str, patterns: list[str]) -> list[str]:
        return [fault for pattern in patterns for fault in self._once(_pattern, cwd, pattern)]

    def place(self, spec: Spec) -> list[str]:
        return self._once(self._place, spec.cwd, spec.base)

    def _once(self, check: Callable[..., object], *values: object) -> list[str]:
        if (key := (check.__name__, *values)) not in self._known:
            try:
                check(*values)
                self._known[key] = []
            except api.DispatchError as error:
                self._known[key] = [str(error)]
        return self._known[key]

    def _worker(self, name: str, model: str | None, effort: str | None) -> None:
        if name != AUTO:
            api.resolve_worker(name, self._settings, model, effort)
            worker = api.resolve_worker(name, self._settings)
            self.workers[name] = Choice(worker.backend, worker.settings.model)
        elif not self._flows.pool:
            raise api.DispatchError(f"'auto' chooses from your pool. Set `pool` under [flows] in {api.config_file()}.")

    def _helper(self, name: str) -> None:
        if name == AUTO:
            raise api.DispatchError("'auto' cannot plan or review. Name a worker.")
        api.resolve_worker(name, self._settings)

    def _place(self, cwd: str, base: str | None) -> None:
        root = self._repository.root
        if os.path.isabs(cwd) or not os.path.isdir(root / cwd) or not (root / cwd).resolve().is_relative_to(root):
            raise api.DispatchError(f"cwd '{cwd}' is not a folder of the repository. Give it from the top, as \"api\".")
        if cwd != "." and api.Repository.find(root / cwd) != self._repository:
            raise api.DispatchError(f"cwd '{cwd}' is in another repository. Give that one a plan of its own.")
        if base and ("\0" in base or not self._repository.resolve(base)):
            raise api.DispatchError(f"base '{base}' is not a commit. Give a branch, tag or commit id.")

    def _role(self, role: str) -> None:
        if briefed(api.Task(None, role, cwd=self._repository.root), role).is_read_only:
            self._reading_roles.add(role)


def _command(line: str, key: str) -> None:
    if "\0" in line:
        raise api.DispatchError(f"a {key} command holds a NUL character. Remove it.")
    if not line.strip():
        raise api.DispatchError(f"a blank {key} command would pass anything. Remove it.")


def _pattern(cwd: str, pattern: str) -> None:
    for choice in api.expand_braces([pattern]):
        leaves = ".." in choice and os.path.normpath(f"{cwd}/{choice}").split("/")[0] == ".."
        if leaves or not (choice.strip() and choice.isprintable()):
            raise api.DispatchError(f"the pattern '{pattern}' names nothing inside the repository.")
    if re.search(r"\\([\w*]|\{[^\\]*\})", pattern):  # not the escapes in `app/\[id\]/**` or `\{a,b\}`
        raise api.DispatchError(f"the pattern '{pattern}' separates folders with a backslash. Write / instead.")
