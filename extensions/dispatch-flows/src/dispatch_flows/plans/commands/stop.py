from pathlib import Path

import click

from dispatch_core import command
from dispatch_flows.plans.commands.options import file_argument
from dispatch_flows.plans.file.identity import identify
from dispatch_flows.plans.job import stop_plan


@click.command()
@file_argument
@command.json_option
def stop(file: Path, as_json: bool) -> None:
    """Stop a run and its workers. The next run continues their work.

    \b
    Example:
      dispatch plan stop plan.toml
    """
    stopped = stop_plan(identify(file)[0])
    said = f"Stopped {file}. `dispatch plan run` continues it." if stopped else f"{file} is not running."
    if as_json:
        command.print_json({"stopped": stopped})
    else:
        command.say(said)
