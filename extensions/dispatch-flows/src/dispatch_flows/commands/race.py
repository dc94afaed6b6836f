from typing import Any

import click

from dispatch_core import command
from dispatch_flows import api as flows
from dispatch_flows.commands import options
from dispatch_flows.commands.launching import launch


@click.command(cls=command.TakesProse)
@options.task
@options.worker_option("--with", "workers", multiple=True, help="A candidate. Repeatable; with none, your pool.")
@click.option("--first", is_flag=True, help="Stop the others at the first pass.")
@options.role
@options.category
@command.task_options()
@command.added_options(without=("role",))
@options.output
def race(task: str | None, prompt_file: str | None, **given: Any) -> None:
    """Run workers side by side, and pick one that passes.

    \b
    Examples:
      dispatch race "fix the failing test" --with WORKER --with OTHER --verify "pytest -q"
      dispatch race --prompt-file task.md --with WORKER --with WORKER --first --apply

    `passed` beats `unproven`, and nothing else can win. Among passes, the tests that catch most small faults win,
    then the smallest patch; with --first, the earliest. Every candidate stays an ordinary session to diff, apply
    or discard. --max-cost covers all of them together.
    """
    launch(flows.race, None, command.read_prompt(task, prompt_file), **given)
