import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from dispatch_core import api, command
from dispatch_flows.plans.authoring.drafting import draft_plan
from dispatch_flows.plans.authoring.writing import Written
from dispatch_flows.plans.commands.options import force_option, output_option, workers_option


@click.command(cls=command.TakesProse)
@click.argument("goal", required=False)
@command.prompt_file_option
@click.option("--planner", metavar="WORKER", shell_complete=command.complete_worker, help="Who writes the plan.")
@workers_option
@command.task_options("verify", "effort", "max_cost", "max_runtime")
@command.task_options("allow_read", "allow_host", "network")
@click.option("--sandbox", type=click.Choice(["none"]), help="none trusts the CLI's own read-only mode.")
@output_option
@force_option
@command.progress_options
@command.json_option
def draft(
    goal: str | None, prompt_file: str | None, planner: str | None, workers: tuple[str, ...], output: Path, force: bool,
    progress: bool, quiet: bool, as_json: bool, **options: Any,
) -> None:  # fmt: skip
    """Have a planner read the project and write a valid plan.

    \b
    Example:
      dispatch plan draft "add orders, with an HTTP API" --planner STRONG --with CHEAP --verify "pytest -q"
    """
    task = api.Task(planner, command.read_prompt(goal, prompt_file), **command.task_fields(options))
    drafted = draft_plan(task, workers, output, force, partial(command.follow, progress=progress, quiet=quiet))
    if isinstance(drafted, Written):
        if as_json:
            command.print_json(drafted)
        else:
            command.say(str(drafted))
        return
    if as_json or not command.next_command(drafted).startswith("dispatch resume"):
        command.print_verdict(drafted, as_json)
    else:  # resuming the planner would write no file
        account = command.verdict_text(drafted).rpartition("\n")[0]
        advice = "with the answer in the goal" if drafted.outcome == "needs_input" else "no plan was written"
        command.print_outcome(f"{account}\nnext: dispatch plan draft GOAL   ({advice})")
    sys.exit(drafted.exit_code)
