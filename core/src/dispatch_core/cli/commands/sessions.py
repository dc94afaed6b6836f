from datetime import UTC, datetime
from typing import get_args

import click

from dispatch_core import command
from dispatch_core.operations import reading
from dispatch_core.sessions.record import EXIT_CODES, Record, State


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
@command.json_option
def sessions(
    backend: str | None, repository: str | None, state: str | None, parent: str | None, limit: int, everything: bool,
    as_json: bool,
) -> None:  # fmt: skip
    """List sessions: running ones first, then the newest.

    \b
    Examples:
      dispatch sessions
      dispatch sessions --repo . --state running
    """
    name = None
    if backend:
        from dispatch_core.backends.registry import aliases  # slow to import

        name = aliases().get(backend.lower(), backend.lower())
    records = reading.sessions(
        backend=name, repository=repository, state=state, parent=parent, limit=None if everything else limit
    )
    if as_json:
        command.print_json(records)
    elif records:
        command.print_table(("ID", "STATE", "WORKER", "AGE", "FILES", "TITLE"), list(map(_row, records)))
    elif reading.session_ids():
        command.say("No sessions fit those filters.", err=True)
    else:
        command.say("No sessions. Start one with `dispatch run`, or try `dispatch demo`.", err=True)


def _row(record: Record) -> tuple[str, ...]:
    fate = " discarded" if record.discarded else " applied" if record.applied else ""
    return (
        record.id,
        record.outcome or record.state,
        command.clip(record.worker, 32),
        command.duration((datetime.now(UTC) - record.created_at).total_seconds()),
        f"{len(record.files)}{fate}",
        record.title,
    )
