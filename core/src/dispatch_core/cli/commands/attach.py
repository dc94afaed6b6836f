import signal
import sys
from contextlib import suppress
from typing import Any

import click

from dispatch_core import command
from dispatch_core.cli.job_choice import chosen_job
from dispatch_core.jobs import actions
from dispatch_core.operations import reading
from dispatch_core.operations.task import Task
from dispatch_core.sessions.record import Record
from dispatch_core.support.errors import DispatchError, StillRunning

_SURPLUS_PRESSES = 1.0  # seconds


@click.command()
@click.argument("session_id", metavar="[ID]", required=False, shell_complete=command.complete_session)
@click.option(
    "--new", "worker", metavar="WORKER", shell_complete=command.complete_worker, help="Start a fresh session."
)
@command.task_options(without=("retries", "max_runtime", "idle_timeout", "max_cost", "max_tool_calls"))
@command.json_option
def attach(session_id: str | None, worker: str | None, as_json: bool, **options: Any) -> None:
    """Take over a session in the vendor's own interactive CLI.

    \b
    Examples:
      dispatch attach ID
      dispatch attach --new WORKER --verify "pytest -q"

    A running worker is stopped first. When you leave, the result is saved and verified.
    """
    fields = command.task_fields(options)
    if (worker and session_id) or (fields and not worker):
        raise DispatchError("Give an ID alone, or --new WORKER with any options.")
    record = actions.attach(Task(worker, "", **fields) if worker else chosen_job(session_id, changes_it=True))
    verdict = _wait_out_the_cli(record.id) or command.follow(record)
    command.print_verdict(verdict, as_json)
    sys.exit(verdict.exit_code)


def _wait_out_the_cli(session_id: str) -> Record | None:
    """The verdict, or None if verify goes on. Ctrl-C is how people leave a CLI, so it stops nothing until then."""
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)
    has_left = False
    while not has_left:
        has_left = reading.show(session_id).state == "verifying"
        with suppress(StillRunning):
            return reading.wait(session_id, timeout=_SURPLUS_PRESSES)
    signal.signal(signal.SIGINT, usual)
    return None
