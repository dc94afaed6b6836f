from pathlib import Path

import click

from dispatch_core import command
from dispatch_flows.plans.commands.options import file_argument
from dispatch_flows.plans.file.identity import identify
from dispatch_flows.plans.job import PlanJob


@click.command()
@file_argument
@command.json_option
def discard(file: Path, as_json: bool) -> None:
    """Forget a plan's progress and drop its work.

    \b
    Example:
      dispatch plan discard plan.toml
    """
    plan_id, repository = identify(file)
    discarded = PlanJob.of(plan_id).forget(repository)
    said = f"Discarded the work of {file}. Your files are as they were." if discarded else f"{file} has not been run."
    if as_json:
        command.print_json({"discarded": discarded})
    else:
        command.say(said)
