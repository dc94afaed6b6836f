import sys
from typing import Any

import click

from dispatch_core import api, command
from dispatch_flows.bench import job
from dispatch_flows.bench.mining import mine
from dispatch_flows.bench.results import CAVEAT
from dispatch_flows.bench.tasks import REASONS, Mined
from dispatch_flows.commands import options
from dispatch_flows.ranking.ordering import Standing
from dispatch_flows.ranking.standings import rank
from dispatch_flows.settings import settings

_LIMITS = ("retries", "max_runtime", "idle_timeout", "verify_timeout", "max_cost", "max_tool_calls")


@click.command()
@options.worker_option("--with", "workers", multiple=True, help="Try these, not your pool. Repeatable.")
@click.option("--tasks", type=click.IntRange(1, job.MOST_TASKS), default=20, metavar="N", help="Tasks to find (20).")
@click.option("--jobs", type=click.IntRange(1, job.MOST_JOBS), default=2, metavar="N", help="Sessions at once (2).")
@click.option("--base", metavar="REF", help="Go back from this commit, not from HEAD.")
@click.option("--dry-run", is_flag=True, help="List the tasks and the estimated cost, and start no worker.")
@click.option("--refresh", is_flag=True, help="Examine every commit again, as after installing a dependency.")
@click.option("-y", "--yes", is_flag=True, help="Start without asking.")
@command.task_options("verify", "cwd", "allow_read", "allow_host", *_LIMITS)
@options.output
def bench(
    workers: tuple[str, ...], tasks: int, jobs: int, dry_run: bool, refresh: bool, yes: bool, **given: Any
) -> None:
    """Find out which worker is good enough for this repository.

    \b
    Examples:
      dispatch bench --with CHEAP --with STRONG --dry-run
      dispatch bench --with CHEAP --with STRONG --verify "pytest -q" --tasks 20 --max-cost 5

    Each task is one of your commits. A worker gets its message and the code before it, and its tests judge the result.
    Finding the tasks spends no tokens. --max-cost covers all sessions together. The results feed `dispatch rank`.
    """
    output = {name: given.pop(name) for name in ("background", "as_json", "progress", "quiet")}
    task = api.Suite(api.Task(None, "bench", **command.task_fields(given))).task
    if dry_run or not yes:
        names = job.checked_workers(workers, task) if workers or settings().pool or not dry_run else []
        if not (dry_run or sys.stdin.isatty()):
            raise api.DispatchError(
                "A bench spends tokens, and there is no terminal to ask on. Pass --yes or --dry-run."
            )
        mined = mine(task, tasks, jobs=jobs, refresh=refresh, tell=_tell if not output["quiet"] else lambda _: None)
        standings = sorted(rank(names, cwd=task.cwd), key=lambda one: names.index(one.worker)) if names else []
        if dry_run:
            _print_dry_run(mined, standings, job.budget_of(task), output["as_json"])
        if not mined.tasks:
            raise api.DispatchError(mined.why_none())
        if dry_run:
            return
        _tell(f"{mined.summary()}\n{_estimate_text(len(mined.tasks), standings, job.budget_of(task))}")
        if not click.confirm(f"Start {command.counted(len(mined.tasks) * len(names), 'session')}?", err=True):
            raise api.DispatchError("Nothing was started. The tasks are remembered for next time.")
        refresh = False
    command.finish(job.start_bench(task, workers, tasks=tasks, jobs=jobs, refresh=refresh), **output)


def _tell(text: str) -> None:
    command.say(text, err=True)


def _print_dry_run(mined: Mined, standings: list[Standing], budget: float | None, as_json: bool) -> None:
    if as_json:
        costs = {standing.worker: _estimate(len(mined.tasks), standing) for standing in standings}
        fields = ("commit", "parent", "subject", "prompt", "lines", "proof")
        plan = {
            "tasks": [{name: getattr(task, name) for name in fields} for task in mined.tasks],
            "dropped": [
                {name: getattr(one, name) for name in ("commit", "subject", "reason", "detail")}
                for one in mined.dropped
            ],
            "workers": [{"worker": worker, "estimated_cost_usd": cost} for worker, cost in costs.items()],
            "estimated_cost_usd": None if None in costs.values() or not costs else sum(filter(None, costs.values())),
        }
        command.print_json(plan)
        return
    if mined.tasks:
        rows = [(task.commit[:8], task.lines, len(task.proof), task.subject) for task in mined.tasks]
        command.print_table(("TASK", "LINES", "PROOFS", "SUBJECT"), rows)
    # Most commits are dropped for having no test or no code, which the summary counts.
    if notable := [one for one in mined.dropped if one.reason not in ("no_tests", "no_code")]:
        reasons = [(one.commit[:8], ": ".join(filter(None, [REASONS[one.reason], one.detail]))) for one in notable]
        command.print_table(("DROPPED", "WHY"), reasons)
    command.say(mined.summary())
    if mined.tasks and standings:
        command.say(f"{_estimate_text(len(mined.tasks), standings, budget)}\n{CAVEAT}")


def _estimate(tasks: int, standing: Standing) -> float | None:
    if standing.billing != "metered":
        return 0
    return None if standing.cost_usd is None else round(tasks * standing.cost_usd, 4)


def _estimate_text(tasks: int, standings: list[Standing], budget: float | None) -> str:
    parts = []
    for standing in standings:
        if standing.billing == "subscription":
            parts.append(f"{standing.worker} flat-rate")
        elif (cost := _estimate(tasks, standing)) is None:
            parts.append(f"{standing.worker} unknown")
        else:
            parts.append(f"{standing.worker} {command.dollars(cost)}{'' if standing.runs else ' by list price'}")
    limit = "--max-cost sets a limit." if budget is None else f"It stops at {command.dollars(budget)}."
    return f"Estimated cost: {', '.join(parts)}. {limit}"
