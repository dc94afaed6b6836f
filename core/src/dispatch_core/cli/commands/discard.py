import click

from dispatch_core import command
from dispatch_core.cli.job_choice import job_argument
from dispatch_core.jobs import actions


@click.command()
@job_argument(changes_it=True, required=True)
@command.json_option
def discard(session_id: str, as_json: bool) -> None:
    """Throw away the workspace and commits of a job's result.

    \b
    Examples:
      dispatch discard ID
      dispatch discard last
    """
    record = actions.discard(session_id)
    if as_json:
        command.print_json(record)
    else:
        command.say(f"Discarded {record.id}.")
