"""The ID argument, which may be `last` or left out."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from dispatch_core.cli.options import complete_session
from dispatch_core.cli.printing import say
from dispatch_core.jobs.kinds import is_last
from dispatch_core.jobs.latest import Among, jobs_here, open_jobs
from dispatch_core.sessions.record import Record
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.text import one_line

F = TypeVar("F", bound=Callable[..., Any])

_MOST_LISTED = 9


def job_argument(among: Among = "work", *, changes_it: bool = False, required: bool = False) -> Callable[[F], F]:
    """Declare the argument `session_id`. The command gets an id as `chosen_job` gives it."""

    def choose(context: click.Context, _parameter: click.Parameter, given: str | None) -> str | None:
        return given if context.resilient_parsing else chosen_job(given, among, changes_it=changes_it)

    metavar = "ID" if required else "[ID]"
    return click.argument(
        "session_id", metavar=metavar, required=required, callback=choose, shell_complete=complete_session
    )


def chosen_job(given: str | None, among: Among = "work", *, changes_it: bool = False) -> str:
    """Return the id that was given, or that of this repository's latest job for `last` and for none.

    For a command that changes the job, name it first. If no id was given and another job is open too, ask which.
    """
    if given is not None and not is_last(given):
        return given
    records = jobs_here(among)
    if not changes_it:
        return records[0].id
    candidates = open_jobs(records)
    if given is None and len(candidates) > 1 and candidates[0] is records[0]:
        return _ask_which(candidates)
    say(f"job {_described(records[0])}", err=True)
    return records[0].id


def chosen_running_job(given: str | None) -> str:
    """As `chosen_job`, for a command that acts on a job that is running."""
    if given is None:
        running = [record for record in jobs_here("all") if record.state != "finished"]
        if len(running) > 1:
            return _ask_which(running)
        if running:
            say(f"job {_described(running[0])}", err=True)
            return running[0].id
    return chosen_job("last" if given is None else given, "all", changes_it=True)


def chosen_job_to_undo(given: str | None) -> str:
    """As `chosen_job`, for `rewind`. An earlier job that is applied could be meant as well as the latest."""
    if given is None:
        latest, *earlier = jobs_here("changes")
        applied = next((record for record in earlier if record.applied), None)
        if applied and not latest.applied:
            return _ask_which([latest, applied], "The latest job here is not applied, but an earlier one is")
    return chosen_job(given, "changes", changes_it=True)


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def _ask_which(candidates: list[Record], reason: str | None = None) -> str:
    listed = candidates[:_MOST_LISTED]
    opening = reason or f"{len(candidates)} jobs here are running or unapplied"
    if not can_ask():
        lines = "".join(f"\n  {_described(record)}" for record in listed)
        raise DispatchError(f"{opening}, so give an id, or `last` for the first of these:{lines}")
    say(f"{opening}:", err=True)
    for number, record in enumerate(listed, 1):
        say(f"  {number}. {_described(record)}", err=True)
    chosen: int = click.prompt("Which one?", 1, type=click.IntRange(1, len(listed)), err=True)
    return listed[chosen - 1].id


def _described(record: Record) -> str:
    return one_line(f"{record.id} ({record.outcome or record.state}): {record.title}")
