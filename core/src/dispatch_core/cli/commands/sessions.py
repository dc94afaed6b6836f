import sys
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import get_args

import click

from dispatch_core import command
from dispatch_core.jobs.kinds import job_of
from dispatch_core.jobs.listing import ListedJob, each_job
from dispatch_core.operations import reading
from dispatch_core.sessions.record import EXIT_CODES, Record, State
from dispatch_core.support.errors import DispatchError


@click.command()
@click.option("--backend", metavar="NAME", shell_complete=command.complete_worker, help="Only this backend's.")
@click.option("--repo", "--repository", "repository", metavar="DIR", help="Only those of this repository.")
@click.option(
    "--state",
    type=click.Choice([*get_args(State), *EXIT_CODES]),
    metavar="STATE",
    help="A state or an outcome.",
)
@click.option("--parent", metavar="ID", help="Only those that this host conversation started.")
@click.option("-n", "--limit", type=click.IntRange(1), default=20, metavar="N", help="How many (20).")
@click.option("--all", "everything", is_flag=True, help="No limit.")
@click.option("--steps", is_flag=True, help="Show the sessions of each job below it.")
@click.option("--jobs", "by_job", is_flag=True, help="With --json, list jobs as the table does, not every session.")
@command.json_option
def sessions(
    backend: str | None, repository: str | None, state: str | None, parent: str | None, limit: int, everything: bool,
    steps: bool, by_job: bool, as_json: bool,
) -> None:  # fmt: skip
    """List jobs: running ones first, then the newest.

    \b
    Examples:
      dispatch sessions
      dispatch sessions --repo . --state running

    A job of several sessions is one row.
    """
    name = None
    if backend:
        from dispatch_core.backends.registry import aliases  # slow to import

        name = aliases().get(backend.lower(), backend.lower())
    most = None if everything else min(limit, sys.maxsize)
    if as_json and not by_job:
        command.print_json(
            reading.sessions(backend=name, repository=repository, state=state, parent=parent, limit=most)
        )
        return
    found = list(islice(each_job(backend=name, repository=repository, state=state, parent=parent), most))
    if as_json:
        command.print_json([listed.record for listed in found])
    elif found:
        _print_table(found, _steps_by_job() if steps else {})
    elif reading.session_ids():
        command.say("No sessions fit those filters.", err=True)
    else:
        command.say("No sessions. Start one with `dispatch run`, or try `dispatch demo`.", err=True)


def _steps_by_job() -> dict[str, list[Record]]:
    """Group the sessions that are steps by their job's id, oldest first."""
    steps = defaultdict(list)
    for session in sorted(reading.each_session(), key=lambda record: record.id):
        with suppress(DispatchError):  # its job cannot be read, so it has a row of its own
            if job := job_of(session):
                steps[job.id].append(session)
    return steps


def _print_table(found: list[ListedJob], steps: dict[str, list[Record]]) -> None:
    rows = []
    for listed in found:
        record = listed.record
        rows.append((record.id, *_columns(record, _who_works(listed))))
        rows += [(f"└ {step.id}", *_columns(step, step.worker)) for step in steps.get(record.id, [])]
    command.print_table(("ID", "STATE", "WORKER", "AGE", "FILES", "TITLE"), rows)


def _who_works(listed: ListedJob) -> str:
    if listed.kind == "session":
        return listed.record.worker
    if listed.record.backend == "none":
        return listed.kind
    return f"{listed.kind}: {listed.record.worker}"


def _columns(record: Record, worker: str) -> tuple[str, ...]:
    files = str(len(record.files))
    if record.discarded:
        files += " discarded"
    elif record.applied:
        files += " applied"
    age = command.duration((datetime.now(UTC) - record.created_at).total_seconds())
    return record.outcome or record.state, command.clip(worker, 32), age, files, record.title
