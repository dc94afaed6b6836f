import click

from dispatch_core import command
from dispatch_core.operations import reading


@click.command()
@command.session_argument
@click.option("--answer", is_flag=True, help="Print the worker's whole answer, and nothing else.")
@command.json_option
def show(session_id: str, answer: bool, as_json: bool) -> None:
    """Print a session's verdict, or how far it has come.

    \b
    Examples:
      dispatch show ID
      dispatch show ID --json
    """
    record = reading.show(session_id)
    if answer:
        command.say(record.answer or "")
    else:
        command.print_verdict(record, as_json)
