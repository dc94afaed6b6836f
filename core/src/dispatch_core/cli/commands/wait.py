import sys
import time

import click

from dispatch_core import command
from dispatch_core.operations import reading
from dispatch_core.support.errors import StillRunning


@click.command()
@click.argument("session_ids", metavar="ID...", nargs=-1, required=True, shell_complete=command.complete_session)
@click.option("--timeout", type=click.FloatRange(0), metavar="S", help="Give up after this long, with exit 124.")
@command.json_option
def wait(session_ids: tuple[str, ...], timeout: float | None, as_json: bool) -> None:
    """Wait for sessions to end, and print their verdicts.

    \b
    Examples:
      dispatch wait ID
      dispatch wait ID1 ID2 --timeout 600

    Exits with the code of the first that did not succeed.
    """
    began, codes = time.monotonic(), []
    for name in [reading.show(part).id for part in session_ids]:
        try:
            record = reading.wait(name, None if timeout is None else began + timeout - time.monotonic())
            codes.append(record.exit_code)
        except StillRunning as running:
            record = reading.show(name)
            codes.insert(0, running.exit_code)
        command.print_verdict(record, as_json)
    sys.exit(next(filter(None, codes), 0))
