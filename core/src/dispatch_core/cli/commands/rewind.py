from typing import Literal

import click

from dispatch_core import command
from dispatch_core.cli.job_choice import chosen_job, chosen_job_to_undo
from dispatch_core.cli.options import complete_session
from dispatch_core.jobs import actions


@click.command()
@click.argument("given", metavar="[ID]", required=False, shell_complete=complete_session)
@click.option("--turn", type=click.IntRange(0), metavar="N", help="Return to the end of this turn; 0 is the start.")
@click.option(
    "--others",
    type=click.Choice(["keep", "undo"]),
    help="After --in-place: what to do with changes that are not known to be the worker's.",
)
@command.json_option
def rewind(given: str | None, turn: int | None, others: Literal["keep", "undo"] | None, as_json: bool) -> None:
    """Undo an apply or edits in place, or return to an earlier turn.

    \b
    Examples:
      dispatch rewind ID
      dispatch rewind ID --turn 1

    Your own later edits are kept. If they overlap, it changes nothing and names the files.
    A copy is kept of each file that it replaces or removes.
    """
    session_id = chosen_job_to_undo(given) if turn is None else chosen_job(given, "changes", changes_it=True)
    before = actions.result(session_id)
    record = actions.rewind(session_id, turn, others=others)
    if before.applied and not record.applied and turn is None and not as_json:
        command.say(command.what_was_rewound(before, record))
        for note in record.warnings:
            if note not in before.warnings:
                command.say(command.one_line(note, 4096))
        return
    if not as_json:
        command.say(command.what_was_rewound(before, record), err=True)
        if record.commit != before.commit and turn != record.turns:
            command.say(f"To return to the last turn: dispatch rewind {record.id} --turn {record.turns}", err=True)
    command.print_verdict(record, as_json)
