"""What plans and races have beyond any other job. Imported only if the flows extension is installed."""

from dispatch_core import api, command
from dispatch_dashboard.reading.rows import row_of
from dispatch_dashboard.server.endpoints import get, post
from dispatch_flows import api as flows

_SHOWN_CHARACTERS = 200_000


def plan(name: str) -> flows.PlanStatus:
    return flows.plan_status(name)


def approval_patch(name: str, task: str) -> object:
    return {"patch": command.clip(flows.approval_patch(name, task), _SHOWN_CHARACTERS)}


def approve(name: str, task: str, stamp: str) -> api.Record:
    return flows.approve_plan(name, task, stamp=stamp)


def race(name: str) -> object:
    """Return each candidate's row as it was when the race was decided, and what has become of it since."""
    result = flows.race_result(name)
    candidates = [
        {
            "row": row_of(each.record),
            "since": each.since,
            "has_its_change": bool(each.current and each.current.commit == each.record.commit),
        }
        for each in result.candidates
    ]
    return {"winner": result.winner, "candidates": candidates}


ROUTES = [
    get("/plans/{name}", plan),
    get("/plans/{name}/approval-patch", approval_patch),
    post("/plans/{name}/approve", approve),
    get("/races/{name}", race),
]
