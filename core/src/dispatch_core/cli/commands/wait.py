import sys
import time

import click

from dispatch_core import command
from dispatch_core.cli.job_choice import chosen_job
from dispatch_core.cli.job_text import print_job
from dispatch_core.jobs.kinds import find_job
from dispatch_core.support.errors import StillRunning


@click.command()
@click.argument("session_ids", metavar="[ID]...", nargs=-1, shell_complete=command.complete_session)
@click.option("--timeout", type=click.FloatRange(0), metavar="S", help="Give up after this long, with exit 124.")
@command.json_option
def wait(session_ids: tuple[str, ...], timeout: float | None, as_json: bool) -> None:
    """Wait for jobs to end, and print their verdicts.

    \b
    Examples:
      dispatch wait ID
      dispatch wait ID1 ID2 --timeout 600

    Exits with the code of the first that did not succeed.
    """
    began, codes = time.monotonic(), []
    for job in [find_job(chosen_job(part, "all")) for part in session_ids or ["last"]]:
        time_left = None if timeout is None else began + timeout - time.monotonic()
        try:
            codes.append(job.wait(time_left).exit_code)
        except StillRunning as running:
            codes.insert(0, running.exit_code)  # a timeout comes before any outcome
        print_job(job, as_json)
    sys.exit(next(filter(None, codes), 0))
