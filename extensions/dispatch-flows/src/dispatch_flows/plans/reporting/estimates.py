"""What a task is likely to take, going by the history of finished sessions."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from msgspec import Struct

from dispatch_core import api
from dispatch_flows.plans.file.plan import Group, Plan
from dispatch_flows.plans.file.schema import Spec

# Sessions that ran their course. A limit or a crash says nothing about how long work takes.
_SESSIONS = """
    SELECT backend, requested_model, repository, json_extract(tags, '$.plan'), json_extract(tags, '$.task'),
           sum(seconds), sum(input_tokens + coalesce(output_tokens, 0)), sum(cost_usd)
    FROM turns WHERE outcome NOT IN
        ('worker_failed', 'timed_out', 'limited', 'no_change', 'out_of_scope', 'killed', 'lost', 'needs_input')
    GROUP BY session ORDER BY session DESC LIMIT 1000
"""
_Kind = tuple[str | None, ...]


class Estimate(Struct):
    seconds: float | None = None
    tokens: int | None = None
    cost_usd: float | None = None


def estimates(plan: Plan) -> dict[str, Estimate]:
    """Estimate one task of each group, as the median of the most similar past sessions that there are."""
    alike = _past_sessions(plan)

    @cache
    def typical(kind: _Kind) -> Estimate:
        seconds, tokens, cost = map(_middle, zip(*alike[kind], strict=True))
        return Estimate(seconds, None if tokens is None else round(tokens), cost)

    def estimate(group: Group) -> Estimate:
        if group.spec.kind in ("shell", "approval"):
            return Estimate(0, 0, 0)
        one = next((typical(kind) for kind in _kinds_like(plan, group) if kind in alike), Estimate())
        return _for_all_sessions(one, group.spec) if group.spec.is_flow else one

    return {name: estimate(group) for name, group in plan.groups.items()}


def _for_all_sessions(one: Estimate, spec: Spec) -> Estimate:
    """Scale the estimate of one session to a flow in which nothing needs repair."""
    stages = [max(2, len(spec.worker)) if spec.flow == "race" else 1]  # how many sessions each has, side by side
    if spec.flow == "solve":
        stages.append(len(spec.planner) or 1)
    if spec.flow == "solve" or spec.reviewer:
        stages.append(len(spec.reviewer) or 1)
    sessions = sum(stages)
    return Estimate(
        one.seconds and one.seconds * len(stages),
        one.tokens and one.tokens * sessions,
        one.cost_usd and one.cost_usd * sessions,
    )


def _past_sessions(plan: Plan) -> dict[_Kind, list[list[float | None]]]:
    """Collect the seconds, tokens and cost of each past session, under every kind that it is of."""
    alike, here = defaultdict[_Kind, list[list[float | None]]](list), str(plan.repository.root)
    for backend, model, repository, plan_id, task, *amounts in api.query_history(_SESSIONS):
        kinds: list[_Kind] = [(backend, model), (backend,)]
        if repository == here:
            kinds += [(backend, model, "here"), ("here",)]
        if plan_id == plan.id and task:
            kinds.append((backend, model, "group", task.partition(":")[0]))
        for kind in kinds:
            alike[kind].append(amounts)
    return alike


def _kinds_like(plan: Plan, group: Group) -> list[_Kind]:
    """List the kinds of past session that resemble this group, the most similar first."""
    if not (worker := plan.first_worker(group)):
        return [("here",)]
    backend, model = worker.backend, group.spec.model or worker.model
    return [(backend, model, "group", group.name), (backend, model, "here"), (backend, model), (backend,)]


def _middle(values: Iterable[float | None]) -> float | None:
    """Return the median. Importing `statistics` would take longer than all the estimating."""
    known = sorted(value for value in values if value is not None)
    return (known[len(known) // 2] + known[(len(known) - 1) // 2]) / 2 if known else None


def weights(estimated: dict[str, Estimate]) -> dict[str, float]:
    """Give each group its seconds, for comparing paths. One with no history counts as typical of the rest."""
    usual = _middle(estimate.seconds or None for estimate in estimated.values()) or 1
    return {name: estimate.seconds or usual for name, estimate in estimated.items()}
