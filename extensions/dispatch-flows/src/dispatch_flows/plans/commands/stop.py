from pathlib import Path

import click

from dispatch_core import command
from dispatch_flows.plans.calls import stop_plan
from dispatch_flows.plans.commands.options import id_of, plan_argument


@click.command()
@plan_argument
@command.json_option
def stop(file: Path, as_json: bool) -> None:
    """Stop a plan and its workers. Running it again continues their work.

    \b
    Example:
      dispatch plan stop plan.toml
    """
    stopped = stop_plan(id_of(file))
    said = f"Stopped {file}. `dispatch plan run` continues it." if stopped else f"{file} is not running."
    if as_json:
        command.print_json({"stopped": stopped})
    else:
        command.say(said)
