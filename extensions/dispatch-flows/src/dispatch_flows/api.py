"""The Python API of the flows, which their commands, the MCP server and the dashboard use too.

    from dispatch_core.api import Task
    from dispatch_flows import api as flows

    task = Task(None, "fix the failing test", verify=["pytest -q"])
    verdict = flows.race(task, ["WORKER", "OTHER"])                             # in this process
    verdict = flows.wait(flows.start(flows.race, task, ["WORKER", "OTHER"]).id)  # in one that outlives it

Wrong usage raises `DispatchError` before anything starts. A flow that fails is not an error: its verdict says how.
"""

from dispatch_flows.bench.job import bench_report, start_bench
from dispatch_flows.bench.mining import mine
from dispatch_flows.bench.results import BenchReport
from dispatch_flows.briefing.roles import Role, briefed, roles
from dispatch_flows.jobs.base import Flow
from dispatch_flows.jobs.calls import flows, kill, show, start, wait, watch
from dispatch_flows.jobs.races import Candidate, RaceResult, race_result, races
from dispatch_flows.jobs.report import verdict_text
from dispatch_flows.plans.calls import (
    Validation,
    approval_patch,
    approve_plan,
    discard_plan,
    plan_file_status,
    plan_status,
    run_plan,
    start_plan,
    stop_plan,
    validate_plan,
)
from dispatch_flows.plans.file.plan import Plan
from dispatch_flows.plans.file.problems import InvalidPlan, Problem
from dispatch_flows.plans.file.reading import read_plan
from dispatch_flows.plans.listing import PlanSummary, list_plans, plans_revision
from dispatch_flows.plans.reporting.status import PlanStatus, TaskStatus
from dispatch_flows.plans.reporting.text import plan_text
from dispatch_flows.plans.state.approvals import Approval
from dispatch_flows.ranking.importing import import_leaderboard
from dispatch_flows.ranking.ordering import Standing
from dispatch_flows.ranking.ratings import rate
from dispatch_flows.ranking.standings import rank
from dispatch_flows.running.control import Control
from dispatch_flows.running.verdict import Finding, Opinion, Review, Verdict
from dispatch_flows.strategies.race import race, winner
from dispatch_flows.strategies.review import review
from dispatch_flows.strategies.route import route
from dispatch_flows.strategies.solve import solve

__all__ = [
    # Flows
    "review", "solve", "race", "route", "winner", "Control",
    "Verdict", "Review", "Opinion", "Finding", "verdict_text",
    # Flows as jobs
    "start", "wait", "watch", "show", "kill", "flows", "Flow", "race_result", "races", "RaceResult", "Candidate",
    # Roles and ranking
    "briefed", "roles", "Role", "rank", "Standing", "rate", "import_leaderboard",
    # Bench
    "mine", "start_bench", "bench_report", "BenchReport",
    # Plans
    "read_plan", "Plan", "InvalidPlan", "Problem", "validate_plan", "Validation",
    "run_plan", "start_plan", "stop_plan", "discard_plan", "approve_plan", "approval_patch", "Approval",
    "list_plans", "plan_status", "plan_file_status", "plan_text", "plans_revision",
    "PlanSummary", "PlanStatus", "TaskStatus",
]  # fmt: skip
