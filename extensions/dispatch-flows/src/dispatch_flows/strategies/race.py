"""Run workers side by side from one base. A proven change wins, or failing that an unproven one."""

from collections.abc import Mapping, Sequence
from math import inf

from dispatch_core import api
from dispatch_flows.briefing.roles import briefed
from dispatch_flows.running.control import Control
from dispatch_flows.running.verdict import Verdict, worker_of
from dispatch_flows.settings import AUTO
from dispatch_flows.steps.lifecycle import close_flow, open_flow, stopped_verdict
from dispatch_flows.steps.tasks import from_one_base, given_to
from dispatch_flows.steps.tie_break import measure_shares_caught, share_caught
from dispatch_flows.steps.workers import choose_workers

# With no winner, the race ends as the candidate that came nearest.
_NEAREST = (
    "done", "checks_changed", "suspect", "verify_failed", "out_of_scope", "needs_input", "no_change", "timed_out",
    "killed", "limited",
)  # fmt: skip


def race(
    task: api.Task,
    workers: Sequence[str] = (),
    *,
    first: bool = False,
    role: str | None = None,
    category: str | None = None,
    control: Control | None = None,
) -> Verdict:
    """Race the workers, or with none the whole pool. `first` stops the others at the first pass."""
    task = briefed(task, role)
    control = open_flow("race", task, control, category)
    names = choose_workers(workers or [AUTO], task, control)
    _refuse_unfair(task, names)
    task = from_one_base(task, control)
    try:
        sessions = control.start_together([given_to(name, task) for name in names], "candidate")
        verdict = _verdict_of_race(_wait_for_candidates(sessions, first, control), first, control)
    except api.Stopped as stop:
        verdict = stopped_verdict(stop)
    return close_flow(verdict, task, control)


def winner(records: Sequence[api.Record]) -> api.Record | None:
    """Pick the best of those that can win, by the mutants that their records hold and then by least to read."""
    contenders = _contenders(records)
    tightest = _tightest(contenders, {record.id: share_caught(record) for record in contenders})
    return min(tightest, key=_size_cost_and_time, default=None)


def _contenders(records: Sequence[api.Record]) -> list[api.Record]:
    passes = [record for record in records if record.outcome == "passed"]
    return passes or [record for record in records if record.outcome == "unproven"]


def _tightest(records: list[api.Record], shares: Mapping[str, float | None]) -> list[api.Record]:
    """Keep those whose tests caught most mutants. Unless all were measured, the shares say nothing."""
    known = [share for share in shares.values() if share is not None]
    if len(known) < len(records):
        return records
    return [record for record in records if shares[record.id] == max(known)]


def _wait_for_candidates(sessions: list[str], first: bool, control: Control) -> list[api.Record]:
    """Return the candidates in the order that they finish."""
    finished: dict[str, api.Record] = {}
    for record in control.as_they_end(sessions):
        finished[record.id] = record
        if first and record.outcome == "passed":
            others = [session for session in sessions if session not in finished]
            control.kill(others, api.Error("race", f"{worker_of(record)} passed first."))
    return list(finished.values())


def _verdict_of_race(finished: list[api.Record], first: bool, control: Control) -> Verdict:
    contenders = _contenders(finished)
    if not contenders:
        best = min(finished, key=_distance_from_a_pass)
        control.note("No candidate passed, so there is no winner.")
    elif contenders[0].outcome == "unproven":
        best = min(contenders, key=_size_cost_and_time)
        control.note(f"No candidate has a proof. {worker_of(best)} has the smallest patch that verify accepts.")
    elif first or len(contenders) == 1:
        best = contenders[0]
    else:
        best = _break_tie(contenders, control)
    return Verdict.of(best, candidates=[record for record in finished if record is not best])


def _break_tie(passes: list[api.Record], control: Control) -> api.Record:
    shares = control.remember("the mutants", dict[str, float | None], lambda: measure_shares_caught(passes, control))
    tightest = _tightest(passes, shares)
    best = min(tightest, key=_size_cost_and_time)
    reason = "by the smallest patch, then by cost and time"
    if len(tightest) < len(passes):
        reason = f"as its tests catch the most small faults ({shares[best.id]:.0%})"
    control.note(f"{len(passes)} passed. {worker_of(best)} wins {reason}.")
    return best


def _size_cost_and_time(record: api.Record) -> tuple[int, float, float]:
    if (cost := record.usage.cost_usd) is None:
        cost = 0 if record.usage.billing == "subscription" else inf
    return sum(record.lines_changed), cost, record.seconds


def _distance_from_a_pass(record: api.Record) -> int:
    if record.outcome in _NEAREST:
        return _NEAREST.index(record.outcome)
    return len(_NEAREST)


def _refuse_unfair(task: api.Task, names: list[str]) -> None:
    if len(names) < 2:
        raise api.DispatchError("A race needs two workers. Name each with --with; one may be named twice.")
    if task.in_place:
        raise api.DispatchError("Candidates cannot share your own files. Leave --in-place out, and pass --apply.")
    if task.is_read_only:
        raise api.DispatchError("A read-only run cannot pass, so it cannot win. Use `route`.")
    if not api.verify_commands(task):
        raise api.DispatchError("Only a pass can win a race, and nothing would verify one. Pass --verify.")
