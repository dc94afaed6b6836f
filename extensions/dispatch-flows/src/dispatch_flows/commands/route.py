from typing import Any

import click

from dispatch_core import command
from dispatch_flows import api as flows
from dispatch_flows.commands import options
from dispatch_flows.commands.launching import launch


@click.command(cls=command.TakesProse)
@options.task
@options.executors
@options.role
@options.category
@command.task_options()
@command.added_options(without=("role",))
@options.output
def route(task: str | None, prompt_file: str | None, **given: Any) -> None:
    """Try workers in turn, handing over on a limit or a failure.

    \b
    Examples:
      dispatch route "fix the failing test" --with CHEAP --with STRONG --verify "pytest -q" --retries 1
      dispatch route "port the parser" --with WORKER --wait-for-reset --background
      dispatch route "where is the retry logic?" --role explore

    The next worker gets the files as the last one left them, the task and a summary. With no --with,
    your pool is tried in the order of `dispatch rank`. --max-cost covers all sessions together.
    """
    launch(flows.route, None, command.read_prompt(task, prompt_file), **given)
