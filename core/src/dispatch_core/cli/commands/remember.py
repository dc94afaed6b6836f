import click

from dispatch_core import command
from dispatch_core.jobs import actions
from dispatch_core.operations import notes
from dispatch_core.support.errors import DispatchError


@click.command(cls=command.TakesProse)
@click.argument("text", required=False)
@click.option(
    "--from", "job_id", metavar="ID", shell_complete=command.complete_session, help="Accept the note that it offered."
)
def remember(text: str | None, job_id: str | None) -> None:
    """Add a note that every later worker here is told.

    \b
    Examples:
      dispatch remember "run make proto after you edit a .proto file"
      dispatch remember --from last

    The notes are in .dispatch/MEMORY.md, which you can edit and commit. A job that needed repair offers one.
    """
    if job_id and text is not None:
        raise DispatchError("Give the note's text or --from, not both.")
    if job_id:
        record = actions.result(job_id)
        if not record.offered_note:
            raise DispatchError(f"{record.id} offers no note, as its last turn was no repair. Give your own text.")
        note, folder = record.offered_note, record.repository
    else:
        note, folder = command.read_prompt(text, None), "."
    command.say(f"Noted in {notes.remember(note, folder)}: {command.one_line(note, 300)}")
