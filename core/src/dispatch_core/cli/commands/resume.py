from typing import Any

import click

from dispatch_core import command
from dispatch_core.cli.job_choice import chosen_job
from dispatch_core.cli.options import is_prose
from dispatch_core.jobs import actions
from dispatch_core.operations.follow_up import FollowUp

_AS_FOR_RUN = [
    name for name in FollowUp.__struct_fields__ if name not in ("switch_account", "budget", "context", "seen")
]


@click.command(cls=command.TakesProse)
@click.argument("session_id", metavar="[ID]", required=False, shell_complete=command.complete_session)
@click.argument("text", required=False)
@command.prompt_file_option
@command.task_options(*_AS_FOR_RUN, "no_verify")
@click.option("--switch-account", is_flag=True, help="Go on under the account that a new run would use.")
@command.background_option
@command.progress_options
@command.json_option
def resume(
    session_id: str | None, text: str | None, prompt_file: str | None, background: bool, as_json: bool,
    progress: bool, quiet: bool, **options: Any,
) -> None:  # fmt: skip
    """Continue a session's conversation, or a job that stopped short.

    \b
    Examples:
      dispatch resume "also handle an empty list"
      dispatch resume ID "continue" --retries 2 --max-runtime 7200
      dispatch resume JOB-ID

    A session keeps its directory, model, sandbox and verify commands, and is verified again. A job of several
    sessions needs no text: it goes on from its last finished step. Give text to answer its question.
    Text of a single word needs an ID or `last` before it.
    """
    if text is None and session_id and is_prose(session_id):
        session_id, text = None, session_id
    session_id = chosen_job(session_id, changes_it=True)
    changes = FollowUp(**command.task_fields(options))
    message = None if text is None and not prompt_file else command.read_prompt(text, prompt_file)
    record = actions.resume(session_id, message, changes)
    command.finish(record, background=background, as_json=as_json, progress=progress, quiet=quiet)
