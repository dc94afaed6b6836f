"""Reading a plan file, and finding every problem in it at once."""

import os
import re
from collections.abc import Iterator, Mapping
from graphlib import CycleError
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from dispatch_core import api
from dispatch_flows.plans.file import graph
from dispatch_flows.plans.file.identity import find_repository
from dispatch_flows.plans.file.plan import MOST_TASKS, TOO_MANY, Group, Plan
from dispatch_flows.plans.file.problems import Complain, InvalidPlan, Problem
from dispatch_flows.plans.file.schema import Concurrency, Defaults, Heading, tidied
from dispatch_flows.plans.file.snapshot import LIMIT_MB, checksum_of, read_snapshot
from dispatch_flows.plans.file.tasks import TaskReader
from dispatch_flows.plans.store.journal import PlanJournal
from dispatch_flows.settings import settings

_TABLES = ("plan", "defaults", "concurrency", "tasks")
# Each of these takes a pass over all the tasks.
_MOST_GUESSES, _MOST_CYCLES = 20, 50


def read_plan(file: Path | str, cwd: Path | str | None = None) -> Plan:
    """Read and check a plan file, for the repository that holds `cwd`. Raises `InvalidPlan`, with every problem."""
    path, folder = Path(cwd or "", file), Path(cwd) if cwd else None
    text = api.read_text(path, str(path), LIMIT_MB)
    # Parsing 20 MB takes seconds, which a refusal should not.
    if len(re.findall(r"(?m)^\[tasks\.", text)) > MOST_TASKS:
        raise InvalidPlan(str(path), [Problem(None, TOO_MANY)])
    plan = build_plan(api.read_toml(path, LIMIT_MB), path, find_repository(path, folder))
    plan.checksum = checksum_of(text)
    return plan


def plan_as_run(plan_id: str) -> Plan:
    """Return a plan as it was last run. For a run of the first release, only the file can tell."""
    journal = PlanJournal(plan_id)
    if not (header := journal.read_header()):
        raise api.DispatchError(f"There is no plan {plan_id}. `dispatch plan list` shows them.")
    return read_snapshot(journal) or read_plan(header.file, header.repository)


def build_plan(data: Mapping[str, Any], file: Path, repository: api.Repository) -> Plan:
    problems: list[Problem] = []

    def about(name: str | None) -> Complain:
        return lambda message: problems.append(Problem(name, message))

    data, flows = _top_level(data, about(None)), settings()
    heading = Heading(**tidied(data.get("plan", {}), Heading, about("[plan]")))
    defaults = tidied(data.get("defaults", {}), Defaults, about("[defaults]"))
    concurrency = _concurrency(data.get("concurrency", {}), flows.concurrency, about("[concurrency]"))
    reader = TaskReader(file, repository, defaults, flows)
    problems += [Problem("[plan]", fault) for fault in reader.checks.commands(heading.verify)]
    problems += [Problem("[defaults]", fault) for fault in reader.faults_of_defaults]

    groups: dict[str, Group] = {}
    size = 0
    for name, table in data["tasks"].items():
        groups[name] = reader.read(name, table, about(name))
        if (size := size + groups[name].size) > MOST_TASKS:
            raise InvalidPlan(str(file), [*problems, Problem(name, TOO_MANY)])

    problems += _drop_unknown_needs(groups)
    needs = {name: group.spec.needs for name, group in groups.items()}
    try:
        groups = {name: groups[name] for name in graph.in_order(needs)}
    except CycleError:
        problems += _cycles(needs)
    if problems:
        raise InvalidPlan(str(file), problems)
    return Plan(
        file=file.resolve(),
        repository=repository,
        heading=heading,
        base=defaults.get("base"),
        concurrency=concurrency,
        groups=groups,
        workers=reader.checks.workers,
        shown_as=os.fspath(file),
    )


def _top_level(data: Mapping[str, Any], complain: Complain) -> dict[str, Any]:
    tables = {key.lower(): value for key, value in data.items()}
    if len(tables) < len(data):
        complain("One table is spelt in two ways. Write each in small letters.")
    for key in tables:
        if key in Defaults.__struct_fields__:
            complain(f"Unknown key '{key}'. It belongs under [defaults].")
        elif key not in _TABLES:
            complain(f"Unknown key '{key}'.{api.did_you_mean(key, _TABLES)}")
    if not (isinstance(tables.get("tasks"), dict) and tables["tasks"]):
        complain("There are no tasks. Give each a table of its own, such as [tasks.schema], with a prompt.")
        tables["tasks"] = {}
    return tables


def _concurrency(table: object, users: Mapping[str, int], complain: Complain) -> dict[str, int]:
    """Return, for each backend, the lower of the file's limit and the user's."""
    limits = {api.aliases().get(name.lower(), name.lower()): most for name, most in users.items()}
    try:
        for name, most in msgspec.convert(table, Concurrency).items():
            backend = api.canonical_name(name)
            limits[backend] = min(most, limits.get(backend, most))
    except msgspec.ValidationError:
        complain("give each backend a whole number of 1 or more, such as codex = 2.")
    except api.DispatchError as error:
        complain(str(error))
    return limits


def _drop_unknown_needs(groups: Mapping[str, Group]) -> list[Problem]:
    problems: list[Problem] = []
    for name, group in groups.items():
        for unknown in (other for other in group.spec.needs if other not in groups):
            advice = api.did_you_mean(unknown, groups) if len(problems) < _MOST_GUESSES else ""
            problems.append(Problem(name, f"it needs '{unknown}', which is not a task.{advice}"))
        group.spec.needs = [other for other in dict.fromkeys(group.spec.needs) if other in groups]
    return problems


def _cycles(needs: graph.Needs) -> Iterator[Problem]:
    cycles = graph.cycles(needs)
    for cycle in islice(cycles, _MOST_CYCLES):
        shown = cycle if len(cycle) <= 12 else [*cycle[:12], "…"]
        yield Problem(cycle[0], f"it is in a cycle: {' -> '.join(shown)} -> {cycle[0]}. Remove one of those needs.")
    if next(cycles, None):
        yield Problem(None, f"There are more cycles than these {_MOST_CYCLES}.")
