import click

from dispatch_core import command
from dispatch_core.operations import deciding


@click.command()
@command.session_argument
@command.json_option
def discard(session_id: str, as_json: bool) -> None:
    """Throw away a session's workspace and commits.

    \b
    Examples:
      dispatch discard ID
    """
    record = deciding.discard(session_id)
    if as_json:
        command.print_json(record)
    else:
        command.say(f"Discarded {record.id}.")
