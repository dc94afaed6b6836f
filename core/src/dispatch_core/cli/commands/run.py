from typing import Any

import click

from dispatch_core import command
from dispatch_core.cli.added_options import added_options, start_with_added_options, take_added_options
from dispatch_core.operations import starting
from dispatch_core.operations.task import Task


@click.command(cls=command.TakesProse)
@command.worker_argument
@click.argument("task", required=False)
@command.prompt_file_option
@command.task_options()
@added_options()
@command.background_option
@command.progress_options
@command.json_option
def run(
    worker: str, task: str | None, prompt_file: str | None, background: bool, as_json: bool, progress: bool,
    quiet: bool, **options: Any,
) -> None:  # fmt: skip
    """Give a task to a worker, and print the verdict.

    \b
    Examples:
      dispatch run WORKER "fix the failing test" --verify "pytest -q" --retries 1
      dispatch run WORKER:MODEL --prompt-file task.md --only "src/**" --background
      git log -1 | dispatch run WORKER - --apply

    The worker edits a workspace, which is a copy of your checkout, inside a sandbox. Nothing of yours changes
    until `dispatch apply`. WORKER is a backend, backend:model, or a name from [workers] in your config.
    """
    added = take_added_options(options)
    request = Task(worker, command.read_prompt(task, prompt_file), **command.task_fields(options))
    record = start_with_added_options(request, added, starting.start)
    command.finish(record, background=background, as_json=as_json, progress=progress, quiet=quiet)
