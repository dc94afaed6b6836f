import click

from dispatch_core import command
from dispatch_core.operations import reading
from dispatch_core.sessions.transcript import progress_line


@click.command()
@command.session_argument
@command.json_option
def watch(session_id: str, as_json: bool) -> None:
    """Follow a session's steps until it ends. Ctrl-C leaves it running.

    \b
    Examples:
      dispatch watch ID
      dispatch watch ID --json      one event a line
    """
    for event in reading.watch(session_id):
        if as_json:
            command.print_json(event)
        elif line := progress_line(event):
            command.say(f"  {line}")
    if not as_json:
        command.print_verdict(reading.show(session_id))
