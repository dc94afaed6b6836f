from pathlib import Path

import click

from dispatch_core import command
from dispatch_flows.plans.calls import plan_file_status
from dispatch_flows.plans.commands.options import file_argument, jobs_option
from dispatch_flows.plans.file.plan import Plan
from dispatch_flows.plans.file.reading import read_plan
from dispatch_flows.plans.reporting.drawing import mermaid, outline_text
from dispatch_flows.plans.reporting.outline import outline


@click.command()
@file_argument
@jobs_option
@click.option("--mermaid", "as_mermaid", is_flag=True, help="Print a Mermaid flowchart.")
@command.json_option
def show(file: Path, jobs: int | None, as_mermaid: bool, as_json: bool) -> None:
    """Draw the waves and the critical path, with estimates. Costs nothing.

    \b
    Examples:
      dispatch plan show plan.toml --jobs 8
      dispatch plan show plan.toml --mermaid > plan.mmd
    """
    plan = read_plan(file)
    if as_mermaid:
        chart = mermaid(plan_file_status(plan))
        if as_json:
            command.print_json({"mermaid": chart})
        else:
            command.say(chart)
    else:
        print_outline(plan, jobs, as_json)


def print_outline(plan: Plan, jobs: int | None, as_json: bool) -> None:
    status = plan_file_status(plan)
    summary = outline(plan, status, jobs)
    if as_json:
        command.print_json(summary)
    else:
        command.say(outline_text(status, summary))
