from typing import Any

import click

from dispatch_core import command
from dispatch_core.operations import resuming
from dispatch_core.operations.resuming import FollowUp


@click.command(cls=command.TakesProse)
@command.session_argument
@click.argument("text", required=False)
@command.prompt_file_option
@command.task_options(*FollowUp.__struct_fields__, "no_verify")
@command.background_option
@command.progress_options
@command.json_option
def resume(
    session_id: str, text: str | None, prompt_file: str | None, background: bool, as_json: bool, progress: bool,
    quiet: bool, **options: Any,
) -> None:  # fmt: skip
    """Continue a session's conversation, and verify again.

    \b
    Examples:
      dispatch resume ID "also handle an empty list"
      dispatch resume ID "continue" --retries 2 --max-runtime 7200

    The directory, model, sandbox and verify commands are the session's own.
    """
    changes = FollowUp(**command.task_fields(options))
    record = resuming.resume(session_id, command.read_prompt(text, prompt_file), changes)
    command.finish(record, background=background, as_json=as_json, progress=progress, quiet=quiet)
