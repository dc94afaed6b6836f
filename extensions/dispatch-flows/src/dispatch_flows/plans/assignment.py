"""One task, with all that it takes to run it on any machine."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.plans.file.plan import Plan, PlanTask
from dispatch_flows.plans.file.schema import Spec
from dispatch_flows.running.control import Control
from dispatch_flows.running.verdict import Verdict, worker_of
from dispatch_flows.steps.review.panel import review_command
from dispatch_flows.strategies.race import race
from dispatch_flows.strategies.route import route
from dispatch_flows.strategies.solve import solve


def core_task(plan: Plan, task: PlanTask) -> api.Task:
    """Make the core's task for a plan's. The worker and the commits are chosen when it starts."""
    spec = task.spec
    fields: dict[str, Any] = {name: getattr(spec, name) for name in api.Task.__struct_fields__ if hasattr(spec, name)}
    fields |= {"prompt": task.prompt, "title": task.title, "verify": task.verify, "only": task.only}
    fields |= {"worker": None, "cwd": str(plan.repository.root / spec.cwd), "parent": plan.parent}
    if spec.run:
        fields |= {"commands": task.commands, "allow_no_change": True}  # a formatter may find nothing to do
    if plan.unconfined:
        fields |= {"sandbox": "none", "read_only": spec.only_reads}
    return api.Task(**fields | plan.allowed)


class Assignment(Struct):
    task: api.Task
    spec: Spec  # for who does it, and in which flow
    judge: str | None = None  # of several planners; None leaves it to the settings

    def carry_out(self, control: Control, continue_from: str | None = None) -> Verdict:
        """Run the task in its flow. `continue_from` is a session that has done the work so far, or is doing it."""
        spec = self.spec
        if spec.run:
            started = control.adopt(continue_from) if continue_from else control.start(self.task, "shell")
            return Verdict.of(control.wait(started.id))
        if spec.flow == "race":
            return self._race(control, continue_from)
        if spec.is_flow:
            return self._solve(control, continue_from)
        return route(self.task, spec.worker, continue_from=continue_from, control=control, **self._routing())

    def _race(self, control: Control, best: str | None) -> Verdict:
        """Race the workers, and have the winner reviewed if a reviewer is named. `best` ends a race that is over."""
        spec = self.spec
        if not best:
            task = replace(self.task, review_command=review_command(spec.reviewer)) if spec.reviewer else self.task
            verdict = race(task, spec.worker, role=spec.role, category=spec.category, control=control)
            if not (verdict.succeeded and spec.reviewer):
                return verdict
            best = verdict.id
        worker = control.remember("the best candidate's worker", str, lambda: worker_of(api.show(best)))
        return replace(self, spec=replace(spec, flow="route", worker=[worker])).carry_out(control, best)

    def _solve(self, control: Control, continue_from: str | None) -> Verdict:
        spec, has_plan = self.spec, self.spec.flow == "solve"
        return solve(
            self.task,
            spec.worker,
            plan=has_plan,
            planners=spec.planner,
            judge=self.judge if has_plan else None,
            reviewer=spec.reviewer,
            adversarial=spec.adversarial,
            rounds=spec.rounds,
            continue_from=continue_from,
            control=control,
            **self._routing(),
        )

    def _routing(self) -> dict[str, Any]:
        return {name: getattr(self.spec, name) for name in ("role", "category", "wait_for_reset", "until_done")}
