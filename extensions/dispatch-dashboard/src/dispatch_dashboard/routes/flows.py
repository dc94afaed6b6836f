"""Plans and races. Imported only if the flows extension is installed."""

from collections import defaultdict
from contextlib import suppress

from dispatch_core import api
from dispatch_dashboard.reading.index import INDEX, Row, row_of
from dispatch_dashboard.server.changes import Topics
from dispatch_dashboard.server.endpoints import get, post
from dispatch_flows import api as flows


def plans() -> object:
    return sorted(flows.list_plans(), key=lambda plan: not plan.running)


def plan(name: str) -> object:
    status = flows.plan_status(name)
    return {"plan": status, "result": status.result and row_of(status.result)}


def stop_plan(name: str) -> object:
    flows.stop_plan(name)
    return {}


def _candidates() -> dict[str, list[Row]]:
    by_race = defaultdict(list)
    for row in INDEX.rows():
        if row.race:
            by_race[row.race].append(row)
    return by_race


def races() -> object:
    return [{"id": name, "candidates": rows} for name, rows in _candidates().items()]


def race(name: str) -> object:
    records = [api.show(session) for session in sorted(row.id for row in _candidates()[name])]
    if not records:
        raise api.DispatchError("There is no such race. Its sessions may have been pruned.")
    winner = flows.winner(records) if all(record.state == "finished" for record in records) else None
    with suppress(api.DispatchError):  # a race run from Python stores no verdict of its own
        winner = flows.show(name).verdict
    return {
        "winner": winner.id if winner and winner.outcome in ("passed", "unproven") else None,
        "candidates": [{"record": record, "row": row_of(record)} for record in records],
    }


ROUTES = [
    get("/plans", plans),
    get("/plans/{name}", plan),
    post("/plans/{name}/stop", stop_plan),
    get("/races", races),
    get("/races/{name}", race),
]
TOPICS: Topics = {"plans": lambda _: flows.plans_revision, "race": lambda name: lambda: flows.show(name).state}
