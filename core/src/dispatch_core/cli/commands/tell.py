import click

from dispatch_core import command
from dispatch_core.cli.job_choice import chosen_running_job
from dispatch_core.cli.options import is_prose
from dispatch_core.jobs import actions


@click.command(cls=command.TakesProse)
@click.argument("session_id", metavar="[ID]", required=False, shell_complete=command.complete_session)
@click.argument("text", required=False)
@command.prompt_file_option
@command.json_option
def tell(session_id: str | None, text: str | None, prompt_file: str | None, as_json: bool) -> None:
    """Give a running worker a correction.

    \b
    Examples:
      dispatch tell "leave the public API as it is"
      dispatch tell ID --prompt-file correction.md

    A worker whose CLI can take a message gets it after its current step. Any other gets it as its next turn,
    before the job ends. Text of a single word needs an ID or `last` before it.
    """
    if text is None and session_id and is_prose(session_id):
        session_id, text = None, session_id
    message = command.read_prompt(text, prompt_file)
    told = actions.tell(chosen_running_job(session_id), message)
    if as_json:
        command.print_json(told)
        return
    for one in told:
        when = "after its current step" if one.at_once else "as its next turn"
        command.say(f"The worker of session {one.session} gets it {when}.")
