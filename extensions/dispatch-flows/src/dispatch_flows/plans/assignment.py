"""One task, with all that it takes to run it on any machine."""

from typing import Any

from msgspec import Struct

from dispatch_core import api
from dispatch_flows.plans.file.plan import Plan, PlanTask
from dispatch_flows.plans.file.schema import Spec
from dispatch_flows.running.control import Control
from dispatch_flows.running.verdict import Verdict
from dispatch_flows.strategies.route import route


def core_task(plan: Plan, task: PlanTask) -> api.Task:
    """Make the core's task for a plan's. The worker and the commits are chosen when it starts."""
    spec = task.spec
    fields: dict[str, Any] = {name: getattr(spec, name) for name in api.Task.__struct_fields__ if hasattr(spec, name)}
    fields |= {"prompt": task.prompt, "title": task.title, "verify": task.verify, "only": task.only}
    fields |= {"worker": None, "cwd": str(plan.repository.root / spec.cwd)}
    if plan.unconfined:
        fields |= {"sandbox": "none", "read_only": spec.only_reads}
    return api.Task(**fields | plan.allowed)


class Assignment(Struct):
    task: api.Task
    workers: list[str]
    role: str | None
    category: str | None
    wait_for_reset: bool
    until_done: bool

    @classmethod
    def of(cls, task: api.Task, spec: Spec) -> "Assignment":
        return cls(task, spec.worker, spec.role, spec.category, spec.wait_for_reset, spec.until_done)

    def carry_out(self, control: Control, adopt: str | None = None) -> Verdict:
        return route(
            self.task,
            self.workers,
            role=self.role,
            category=self.category,
            wait_for_reset=self.wait_for_reset,
            until_done=self.until_done,
            continue_from=adopt,
            control=control,
        )
