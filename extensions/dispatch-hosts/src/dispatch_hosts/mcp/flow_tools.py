"""The tools that put several models on one task. Imported only where the flows package is installed."""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from dispatch_core import api
from dispatch_flows import api as flows
from dispatch_hosts.mcp.caller import Caller
from dispatch_hosts.mcp.results import Result
from dispatch_hosts.mcp.tools import Starts, Tool, Worker, Writes

Workers = Annotated[list[str], Meta(description="Names from `backends`. Default: the user's pool")]


class Review(Starts, kw_only=True):
    """Have another model review a run (`id`), the commits since `base`, or else the uncommitted changes. Read-only.
    Returns findings with file, line and severity.
    """

    worker: Worker | UnsetType = UNSET
    id: str | UnsetType = UNSET
    base: str | UnsetType = UNSET
    focus: str = ""
    adversarial: Annotated[bool, Meta(description="Try to break the change")] = False

    def call(self, caller: Caller) -> api.Job:
        session = None if self.id is UNSET else caller.job(self.id).result()
        task = self.as_task(caller, self.worker or None, self.focus)
        return api.find_job(flows.start(flows.review, task, session, adversarial=self.adversarial).id)


class Solve(Writes, kw_only=True):
    """Like `run`, for a hard task: plan, execute, verify, have another model review, and repair."""

    workers: Workers = []
    planners: list[str] | UnsetType = UNSET
    reviewer: str | UnsetType = UNSET
    plan: bool = True
    review: bool = True

    def call(self, caller: Caller) -> Result | api.Job:
        task, roles = self.as_task(caller, None, self.task), self.given("planners", "reviewer", "plan", "review")
        return self.outcome_of(api.find_job(flows.start(flows.solve, task, self.workers, **roles).id))


class Race(Writes, kw_only=True):
    """Like `run`, with several workers at once. `passed` beats `unproven`, and nothing else wins."""

    workers: Workers = []
    first: Annotated[bool, Meta(description="Stop the others at the first pass")] = False

    def call(self, caller: Caller) -> Result | api.Job:
        task = self.as_task(caller, None, self.task)
        return self.outcome_of(api.find_job(flows.start(flows.race, task, self.workers, first=self.first).id))


class Route(Writes, kw_only=True):
    """Like `run`, with workers in turn: the next takes over on a usage limit or a failure."""

    workers: Workers = []

    def call(self, caller: Caller) -> Result | api.Job:
        task = self.as_task(caller, None, self.task)
        return self.outcome_of(api.find_job(flows.start(flows.route, task, self.workers).id))


FLOW_TOOLS: list[type[Tool]] = [Review, Solve, Race, Route]
