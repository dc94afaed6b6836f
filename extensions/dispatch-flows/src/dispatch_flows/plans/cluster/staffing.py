"""Choosing here who sees a task's code, so that it goes to no provider that only another machine's owner picked."""

from pathlib import Path

from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.plans.assignment import Assignment
from dispatch_flows.plans.file.schema import Spec
from dispatch_flows.ranking.standings import rank
from dispatch_flows.settings import AUTO, listed, settings
from dispatch_flows.steps.workers import with_model


def fully_named(assignment: Assignment, root: Path) -> Assignment:
    """Return the assignment with a name for each worker, planner, judge and reviewer."""
    spec = assignment.spec
    if spec.run:
        return assignment
    workers = spec.worker or ([] if spec.flow == "race" else listed(settings().executor))
    if workers in ([], [AUTO]):
        workers = [standing.worker for standing in rank(category=spec.category, cwd=root)]
    planners, reviewers = helpers_of(spec)
    if spec.flow == "solve" and not planners:
        planners = [with_model(name, spec.model) for name in workers[:1]]
    judge = settings().judge or next(iter(planners), None)
    return replace(assignment, spec=replace(spec, worker=workers, planner=planners, reviewer=reviewers), judge=judge)


def helpers_of(spec: Spec) -> tuple[list[str], list[str]]:
    """Return the planners and the reviewers that the task or this machine's settings name."""
    if spec.flow != "solve":
        return [], spec.reviewer
    own = settings()
    if not (reviewers := spec.reviewer or listed(own.reviewer)):
        raise api.DispatchError(
            'On a cluster, flow = "solve" needs a reviewer by name. Add reviewer = "WORKER" to the task, '
            f"or under [flows] in {api.config_file()}."
        )
    return spec.planner or listed(own.planner), reviewers
