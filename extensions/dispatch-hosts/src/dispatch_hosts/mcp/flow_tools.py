"""The tools that put several models on one task. Imported only where the flows package is installed."""

from collections.abc import Callable
from typing import Annotated, Any

from msgspec import UNSET, Meta, UnsetType

from dispatch_core import api, command
from dispatch_flows import api as flows
from dispatch_hosts.mcp.caller import Caller
from dispatch_hosts.mcp.results import Lines, Result
from dispatch_hosts.mcp.tools import Starts, Tool, Worker, Writes

Reviewers = Annotated[list[str], Meta(description="Several reviewers, each of which must approve")]


class Review(Starts, kw_only=True):
    """Have another model review a job (`id`), the commits since `base`, or else the uncommitted changes. Read-only.
    Returns findings. A rejection stands until a later review approves.
    """

    worker: Worker | UnsetType = UNSET
    reviewers: Reviewers = []
    id: str | UnsetType = UNSET
    base: str | UnsetType = UNSET
    focus: str = ""
    adversarial: Annotated[bool, Meta(description="Try to break the change")] = False

    def call(self, caller: Caller) -> api.Job:
        session = None if self.id is UNSET else caller.job(self.id).result()
        task = self.as_task(caller, self.worker or None, self.focus)
        return caller.new_job(
            flows.start(flows.review, task, session, **self.given("reviewers", "adversarial", "role")).id
        )


class WritesWithSeveral(Writes, kw_only=True):
    workers: Annotated[list[str], Meta(description="Names from `backends`. Default: the user's pool")] = []

    def run_flow(self, caller: Caller, strategy: Callable[..., flows.Verdict], **options: Any) -> Result | api.Job:
        task = self.as_task(caller, None, self.task)
        flow = flows.start(strategy, task, self.workers, **self.given("role"), **options)
        return self.outcome_of(caller.new_job(flow.id))


class Solve(WritesWithSeveral, kw_only=True):
    """Like `run`, for a hard task: plan, execute, verify, have another model review, and repair."""

    planners: list[str] | UnsetType = UNSET
    reviewer: str | UnsetType = UNSET
    reviewers: Reviewers = []
    plan: bool = True
    review: bool = True

    def call(self, caller: Caller) -> Result | api.Job:
        reviewers = [self.reviewer, *self.reviewers] if self.reviewer else self.reviewers
        return self.run_flow(caller, flows.solve, reviewer=reviewers, **self.given("planners", "plan", "review"))


class Race(WritesWithSeveral, kw_only=True):
    """Like `run`, with several workers at once. `passed` beats `unproven`, and nothing else wins."""

    first: Annotated[bool, Meta(description="Stop the others at the first pass")] = False

    def call(self, caller: Caller) -> Result | api.Job:
        return self.run_flow(caller, flows.race, first=self.first)


class Route(WritesWithSeveral, kw_only=True):
    """Like `run`, with workers in turn: the next takes over on a usage limit or a failure."""

    def call(self, caller: Caller) -> Result | api.Job:
        return self.run_flow(caller, flows.route)


class Rate(Tool):
    """Record the user's score for a job's work, from 0 to 10. It weighs in the ranking of workers."""

    returns = Lines
    id: str
    score: float

    def call(self, caller: Caller) -> Result:
        rating = flows.rate(caller.job(self.id).id, self.score)
        return Lines(items=[command.one_line(f"Rated {rating.session} ({rating.worker}) {rating.score:g}")])


FLOW_TOOLS: list[type[Tool]] = [Review, Solve, Race, Route, Rate]
