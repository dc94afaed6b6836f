import click

from dispatch_core import command
from dispatch_core.operations import steering


@click.command()
@command.session_argument
@command.json_option
def kill(session_id: str, as_json: bool) -> None:
    """Stop a worker and all that it started. Its work is kept.

    \b
    Examples:
      dispatch kill ID
    """
    command.print_verdict(steering.kill(session_id), as_json)
