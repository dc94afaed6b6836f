"""A plan from one planner, or from a council whose drafts a judge merges."""

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.briefing.prompts import prompt, quoted
from dispatch_flows.running.control import Control
from dispatch_flows.running.verdict import worker_of
from dispatch_flows.steps.routing import Router
from dispatch_flows.steps.tasks import for_reading, given_to
from dispatch_flows.steps.workers import rehearse


class Planning(Struct):
    task: api.Task
    council: list[str]  # all of these plan at once
    executors: list[str]  # with no council, the first of these that can
    judge: str | None
    effort: str | None
    wait_for_reset: bool
    control: Control

    def rehearse(self) -> None:
        judges = [self.judge] if self.judge and len(self.council) > 1 else []
        rehearse([*(self.council or self.executors), *judges], self._drafting_task(), self.control)

    def run(self) -> api.Record:
        """Return the session whose answer is the plan, or the one whose failure leaves none."""
        if len(self.council) > 1:
            return self._in_council()
        planners = self.council or self.executors
        router = Router(
            self._drafting_task(), planners, self.control, role="planner", wait_for_reset=self.wait_for_reset
        )
        return router.run()

    def _in_council(self) -> api.Record:
        control, drafting = self.control, self._drafting_task()
        sessions = control.start_together([given_to(name, drafting) for name in self.council], "planner")
        records = sorted(control.as_they_end(sessions), key=lambda record: sessions.index(record.id))
        if not (drafts := list(filter(holds_plan, records))):
            return next((record for record in records if record.outcome == "needs_input"), records[0])
        for record in records:
            if not holds_plan(record):
                control.note(f"The planner {worker_of(record)} gave no plan ({record.outcome}).")
        return self._merged(drafts) if len(drafts) > 1 else drafts[0]

    def _merged(self, drafts: list[api.Record]) -> api.Record:
        """Have the judge merge the drafts. They go unsigned, so that it cannot favour its own."""
        text = prompt("judge", task=self.task.prompt, drafts="\n\n".join(quoted(draft.answer) for draft in drafts))
        first = worker_of(drafts[0])
        judge = self.judge or first
        merged = self.control.run(given_to(judge, self._reading_task(text)), "judge")
        if holds_plan(merged) or merged.outcome in ("killed", "needs_input"):
            return merged
        self.control.note(f"The judge {judge} gave no plan ({merged.outcome}), so that of {first} is used.")
        return drafts[0]

    def _drafting_task(self) -> api.Task:
        return self._reading_task(request_for_plan(self.task))

    def _reading_task(self, text: str) -> api.Task:
        reading = for_reading(self.task, text, f"Plan: {self.task.headline}")
        return replace(reading, effort=self.effort, model=None if self.council else self.task.model)


def request_for_plan(task: api.Task) -> str:
    commands = api.verify_commands(task)
    checks = "\n".join(["Afterwards, these commands must pass:", *commands]) if commands else ""
    return prompt("plan", task=task.prompt, checks=checks)


def holds_plan(record: api.Record) -> bool:
    return record.outcome == "done" and bool((record.answer or "").strip())
