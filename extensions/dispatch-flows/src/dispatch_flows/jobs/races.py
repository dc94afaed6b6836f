"""A race as it was decided. What later becomes of a candidate is shown beside the result, and never changes it."""

from itertools import islice
from typing import Literal

from msgspec import Struct

from dispatch_core import api
from dispatch_flows.jobs.calls import each_flow, full_id
from dispatch_flows.jobs.flow_job import FlowJob

Since = Literal["resumed", "rewound", "rejected", "applied", "discarded", "pruned"]


class Candidate(Struct):
    record: api.Record  # as it was when the race was decided, or as it is while the race runs
    current: api.Record | None  # None once it has been pruned
    since: Since | None = None  # what has become of it


class RaceResult(Struct):
    id: str
    title: str
    state: Literal["running", "finished"]
    winner: str | None  # a session's id
    candidates: list[Candidate]  # in the order that they started


def race_result(race_id: str) -> RaceResult:
    """Return a race's winner and candidates as they were when it ended."""
    job = FlowJob.find(full_id(race_id))
    if job.state().kind != "race":
        raise api.DispatchError(f"{job.id} is not a race. `dispatch show {job.id}` shows it.")
    return _result_of(job)


def races(limit: int | None = 20) -> list[RaceResult]:
    """List races, newest first."""
    results = each_flow(lambda job: _result_of(job) if job.state().kind == "race" else None)
    return list(islice(filter(None, results), limit))


def _result_of(job: FlowJob) -> RaceResult:
    verdict = job.verdict_as_decided()
    if verdict and verdict.workspace:
        best = api.Record(**{name: getattr(verdict, name) for name in api.Record.__struct_fields__})
        records = [best, *verdict.candidates]
    else:
        sessions = (api.session_if_kept(step.session) for step in job.steps())
        records = [record for record in sessions if record]
    winner = verdict.id if verdict and verdict.outcome in ("passed", "unproven") else None
    candidates = [_candidate(record) for record in sorted(records, key=lambda record: record.id)]
    return RaceResult(job.id, job.state().title, "finished" if verdict else "running", winner, candidates)


def _candidate(decided: api.Record) -> Candidate:
    current = api.session_if_kept(decided.id)
    return Candidate(decided, current, _what_became_of(decided, current))


def _what_became_of(decided: api.Record, current: api.Record | None) -> Since | None:
    if not current:
        return "pruned"
    if current.discarded:
        return "discarded"
    if current.turns > decided.turns:
        return "resumed"
    if current.commit != decided.commit:
        return "rewound"
    if current.applied:
        return "applied"
    return "rejected" if current.rejection else None
