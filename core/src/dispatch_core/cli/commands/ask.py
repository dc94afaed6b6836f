import sys
from typing import Any

import click

from dispatch_core import command
from dispatch_core.cli.added_options import added_options, start_with_added_options, take_added_options
from dispatch_core.cli.options import is_prose
from dispatch_core.operations import starting
from dispatch_core.operations.task import Task
from dispatch_core.settings.load import load_settings


@click.command(cls=command.TakesProse)
@command.worker_argument
@click.argument("question", required=False)
@command.prompt_file_option
@command.task_options("model", "effort", "cwd", "max_runtime", "idle_timeout", "max_cost", "max_tool_calls", "title")
@command.task_options("allow_read", "allow_host", "network")
@command.task_options("image", "attach")
@click.option("--sandbox", type=click.Choice(["read-only", "none"]), help="none trusts the CLI's own read-only mode.")
@added_options(flags=False)
@command.progress_options
@command.json_option
def ask(
    worker: str, question: str | None, prompt_file: str | None, as_json: bool, progress: bool, quiet: bool,
    **options: Any,
) -> None:  # fmt: skip
    """Ask about this folder, read-only, and print only the answer.

    \b
    Examples:
      dispatch ask WORKER "where is the retry logic?"
      dispatch ask WORKER - < question.md > answer.md
      dispatch ask "where is the retry logic?"        with your default worker
    """
    added = take_added_options(options)
    if question is None and is_prose(worker):
        from dispatch_core.cli.task_alone import announce_default_worker

        settings = load_settings(Task(None, "", cwd=options["cwd"]).folder)
        question, worker = worker, announce_default_worker(settings, options["model"], options["effort"])
    prompt = command.read_prompt(question, prompt_file)
    task = Task(worker, prompt, in_place=True, read_only=True, **command.task_fields(options))
    record = command.follow(start_with_added_options(task, added, starting.start), progress=progress, quiet=quiet)
    if as_json:
        command.print_json(record)
    elif record.outcome in ("done", "needs_input"):
        command.say(record.answer or "")
    else:
        command.say(command.verdict_text(record), err=True)
    sys.exit(record.exit_code)
