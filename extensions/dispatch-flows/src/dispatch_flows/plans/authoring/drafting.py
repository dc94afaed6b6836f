"""Having a planner write a plan, and correct it until it is valid."""

from collections.abc import Callable, Sequence
from pathlib import Path
from string import Template
from typing import Any

from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.plans.authoring.answer import plan_in
from dispatch_flows.plans.authoring.writing import Written, as_written, refuse_to_replace, write_plan
from dispatch_flows.plans.file.identity import find_repository
from dispatch_flows.plans.file.problems import InvalidPlan
from dispatch_flows.plans.file.reading import build_plan
from dispatch_flows.running.control import Control
from dispatch_flows.settings import AUTO, listed, settings

_CORRECTIONS = 2
_CORRECTION = "That plan is not valid:\n{}\nGive it again, corrected."


def draft_plan(
    task: api.Task, workers: Sequence[str], output: Path, force: bool, follow: Callable[[api.Record], api.Record]
) -> Written | api.Record:
    """Have the task's worker write a plan for its prompt. If no valid plan comes of it, return the planner's record."""
    refuse_to_replace(output, force)
    repository, planner = find_repository(output), task.worker or _usual_planner(workers)
    if not task.prompt.strip():
        raise api.DispatchError("The goal is blank. Give it as an argument, with --prompt-file, or on stdin with `-`.")
    checks = task.verify or api.load_settings(repository.root).verify
    defaults = _defaults(workers, planner, checks)
    # What is wrong with the user's own choices should cost nothing.
    build_plan({"defaults": defaults, "tasks": {"goal": {"prompt": task.prompt}}}, output, repository)

    question = replace(
        task, worker=planner, prompt=_question(task.prompt, checks), title=f"Draft a plan: {task.prompt}", verify=[],
        cwd=repository.root, read_only=True, in_place=True, max_cost=None,
    )  # fmt: skip
    control, corrections_left = Control(task.max_cost), _CORRECTIONS
    record = follow(control.start(question, "planner"))
    while record.outcome == "done":
        try:
            data = plan_in(record.answer or "", defaults)
            size = build_plan(data, output, repository).size
        except InvalidPlan as invalid:
            problems = "\n".join(map(str, invalid.problems[:50]))
        else:
            if output.exists() and not force:  # it has appeared meanwhile
                output = output.with_stem(f"{output.stem}-{record.id}")
            write_plan(data, output)
            return Written(file=str(output), tasks=size, session=record.id)
        if not corrections_left:
            error = api.Error("incomplete", f"Its plan is not valid. {problems}")
            return replace(record, outcome="worker_failed", error=error)
        corrections_left -= 1
        control.adopt(record.id)  # to count what it has spent
        try:
            record = follow(control.resume(record.id, _CORRECTION.format(problems)))
        except api.Stopped as stop:
            return replace(record, outcome=stop.outcome, error=stop.error)
    return record


def _usual_planner(workers: Sequence[str]) -> str:
    flows = settings()
    planner = next(iter([*listed(flows.planner), *workers, *listed(flows.executor)]), AUTO)
    if planner == AUTO:
        config = api.config_file()
        raise api.DispatchError(f"Name a planner with --planner, or set `planner` under [flows] in {config}.")
    return planner


def _defaults(workers: Sequence[str], planner: str, checks: list[str]) -> dict[str, Any]:
    """Make the plan's `[defaults]`. With no worker named or configured, the planner does the tasks."""
    flows = settings()
    workers = workers or ([] if flows.executor or flows.pool else [planner])
    return {key: value for key, value in {"worker": as_written(workers), "verify": checks}.items() if value}


def _question(goal: str, checks: list[str]) -> str:
    given = f"These checks are given for every task: {command.name_some(checks, 20)}" if checks else ""
    template = Template(Path(__file__).with_name("draft.md").read_text(encoding="utf-8"))
    return template.substitute(checks=given, goal=goal)
