"""Converting a `dag.json`: each milestone becomes a task, and its operations that task's steps."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dispatch_core import api, command
from dispatch_flows.briefing.prompts import paragraphs
from dispatch_flows.plans.authoring.dag import Dag, Milestone, Operation, read_dag
from dispatch_flows.plans.authoring.writing import Written, as_written, refuse_to_replace, write_plan
from dispatch_flows.plans.file import graph
from dispatch_flows.plans.file.identity import find_repository
from dispatch_flows.plans.file.problems import problems_in
from dispatch_flows.plans.file.reading import build_plan

_WORKER = "claude"  # whose models the format names
_MODELS = ("haiku", "sonnet", "opus")
_VERSIONS = (4, 5)


def import_dag(file: Path, workers: Sequence[str], output: Path, force: bool = False) -> Written:
    refuse_to_replace(output, force)
    dag, unread = read_dag(file)
    conversion = _Conversion(dag, list(workers))
    tasks = conversion.tasks()
    data = {"defaults": {"worker": as_written(workers or [_WORKER])}, "tasks": tasks}
    write_plan(data, output)

    notes = [f"{note}: {command.name_some(names, 10)}" for note, names in conversion.losses.items()]
    notes += [f"Keys of {part}: {', '.join(sorted(keys))}" for part, keys in unread.items() if keys]
    if dag.schema_version not in _VERSIONS:
        notes.insert(0, f"Whatever is special to version {dag.schema_version}: it was read as version 5")
    written = Written(
        file=str(output), tasks=len(tasks), done=sum("done" in t for t in tasks.values()), not_carried_over=notes
    )
    try:
        build_plan(data, output, find_repository(output))
    except api.DispatchError as error:
        written.problems = list(map(str, problems_in(error)))
    return written


class _Conversion:
    def __init__(self, dag: Dag, workers: list[str]) -> None:
        self.losses: defaultdict[str, list[str]] = defaultdict(list)  # what was lost, and where
        self._dag, self._workers = dag, workers
        self._efforts = _efforts_of(workers or [_WORKER])
        results = (result for entry in dag.dispatch_log for result in entry.results)
        self._complete = {
            r.op_id for r in results if r.status == "complete" and r.guard_result not in ("fail", "failed")
        }
        self._operations: defaultdict[str, list[Operation]] = defaultdict(list)
        for operation in dag.operations:
            if operation.milestone in dag.milestones:
                self._operations[operation.milestone].append(operation)
            else:
                self.losses["Operations of no known milestone"].append(operation.id)
        if len({_name(slug) for slug in dag.milestones}) < len(dag.milestones):
            raise api.DispatchError("Two milestones differ only by ':' and '-', which a plan cannot. Rename one.")

    def tasks(self) -> dict[str, dict[str, Any]]:
        needs = self._needs()
        return {
            _name(slug): self._task(slug, milestone, needs[slug]) for slug, milestone in self._dag.milestones.items()
        }

    def _needs(self) -> dict[str, list[str]]:
        """Work out what each milestone needs: also what its operations depend on, unless that makes a cycle."""
        milestones = self._dag.milestones
        owners = {operation.id: slug for slug, operations in self._operations.items() for operation in operations}
        declared, implied = {}, {}
        for slug, milestone in milestones.items():
            declared[slug] = [other for other in dict.fromkeys(milestone.depends_on) if other in milestones]
            wanted = [name for operation in self._operations[slug] for name in operation.depends_on]
            others = (owners[name] for name in wanted if owners.get(name, slug) != slug)
            implied[slug] = list(dict.fromkeys([*declared[slug], *others]))
            unknown = [name for name in milestone.depends_on if name not in milestones]
            for name in unknown + [name for name in wanted if name not in owners]:
                self.losses["Dependencies on something unknown"].append(f"{slug} on {name}")
        while tangled := [s for cycle in graph.cycles(implied) for s in cycle if implied[s] != declared[s]]:
            self.losses["Dependencies between operations that would make a cycle"] += tangled
            implied |= {slug: declared[slug] for slug in tangled}
        return implied

    def _task(self, slug: str, milestone: Milestone, needs: list[str]) -> dict[str, Any]:
        operations = self._operations[slug]
        left = [operation for operation in operations if operation.id not in self._complete]
        guards = (guard.strip() for guard in (*(operation.guard for operation in operations), milestone.guard))
        task = {
            "prompt": self._prompt(slug, milestone, operations),
            "needs": list(map(_name, needs)),
            "verify": list(dict.fromkeys(filter(None, guards))),
            "done": not left if operations else f"{slug}.guard" in self._complete,
            "hold": milestone.pending is not None and (_text(milestone.pending) or "pending"),
            "allow_no_change": bool(left) and all(operation.action in ("guard", "exec") for operation in left),
        }
        if milestone.model and (self._workers or milestone.model.lower() not in _MODELS):
            self.losses["The choice of model"].append(slug)
        elif milestone.model:
            task["worker"] = f"{_WORKER}:{milestone.model.lower()}"
        if milestone.effort.lower() in self._efforts:
            task["effort"] = milestone.effort.lower()
        elif milestone.effort:
            self.losses["An effort that the worker does not take"].append(slug)
        if milestone.read_only:
            self.losses["read_only as a rule (the prompt asks for it)"].append(slug)
        for operation in left:
            if operation.status == "complete":
                self.losses["A status of complete with no such result in the log"].append(operation.id)
            if operation.type in ("automated", "tool-call") and operation.action != "guard":
                self.losses["Running these without a model (the prompt asks for them)"].append(operation.id)
        return {key: value for key, value in task.items() if value}

    def _prompt(self, slug: str, milestone: Milestone, operations: list[Operation]) -> str:
        dag = self._dag
        steps = "\n".join(self._step(operation) for operation in operations if operation.action != "guard")
        return paragraphs(
            milestone.description or slug,
            milestone.rationale and f"Why: {milestone.rationale}",
            steps and f"Steps:\n{steps}",
            f"Read, but do not change: {', '.join(milestone.read_only)}" if milestone.read_only else None,
            dag.description and f"This is one part of: {dag.description}",
            dag.problem and f"The problem: {dag.problem}",
            dag.approach and f"The approach: {dag.approach}",
        )

    def _step(self, operation: Operation) -> str:
        what = " ".join(filter(None, (operation.action, operation.file, operation.symbol and f"({operation.symbol})")))
        if operation.id in self._complete:
            return f"- {what} (already done)"
        return "\n  ".join(
            [f"- {what}", *map(_text, filter(None, (operation.description, operation.args, operation.shape)))]
        )


def _name(slug: str) -> str:
    return slug.replace(":", "-")


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _efforts_of(workers: list[str]) -> set[str]:
    """Return the efforts that every worker takes."""
    try:
        backends = [api.resolve_worker(name, api.load_settings()).backend for name in workers]
        return set.intersection(*(set(api.load_backend(name).about.efforts) for name in backends))
    except api.DispatchError:  # the check of the finished plan reports it
        return set()
