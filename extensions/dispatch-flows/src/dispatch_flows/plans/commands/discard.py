from pathlib import Path

import click

from dispatch_core import command
from dispatch_flows.plans import discarding
from dispatch_flows.plans.commands.options import id_of, is_id, plan_argument
from dispatch_flows.plans.file.identity import identify
from dispatch_flows.plans.job import PlanJob


@click.command()
@plan_argument
@command.json_option
def discard(file: Path, as_json: bool) -> None:
    """Forget a plan's progress and drop its work.

    \b
    Example:
      dispatch plan discard plan.toml
    """
    discarded = discarding.discard(PlanJob.of(id_of(file)), None if is_id(file) else identify(file)[1])
    said = f"Discarded the work of {file}. Your checkout is as it was." if discarded else f"{file} has no work."
    if as_json:
        command.print_json({"discarded": discarded})
    else:
        command.say(said)
