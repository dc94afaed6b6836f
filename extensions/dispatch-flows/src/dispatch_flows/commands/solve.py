from typing import Any

import click

from dispatch_core import command
from dispatch_flows import api as flows
from dispatch_flows.commands import options
from dispatch_flows.commands.launching import launch


@click.command(cls=command.TakesProse)
@options.task
@options.executors
@options.worker_option("--planner", "planners", multiple=True, help="Several form a council. Repeatable.")
@options.worker_option("--judge", help="Merges a council's plans (the first planner).")
@options.worker_option("--reviewer", multiple=True, help="By default, one of another model family. Repeatable.")
@click.option("--no-plan", "plan", is_flag=True, flag_value=False, default=True, help="Skip planning.")
@click.option("--no-review", "review", is_flag=True, flag_value=False, default=True, help="Skip the review.")
@click.option("--plan-effort", metavar="E", help="Reasoning effort for planning.")
@click.option("--review-effort", metavar="E", help="Reasoning effort for the review.")
@options.adversarial
@click.option("--rounds", type=click.IntRange(0), default=2, metavar="N", help="Repairs after verify or review (2).")
@options.role
@options.category
@command.task_options()
@command.added_options(without=("role",))
@options.output
def solve(task: str | None, prompt_file: str | None, **given: Any) -> None:
    """Plan, execute, verify, review and repair.

    \b
    Examples:
      dispatch solve "add CSV export" --with CHEAP --planner STRONG --reviewer OTHER --verify "pytest -q"
      dispatch solve --prompt-file task.md --planner WORKER --planner OTHER --max-cost 2
      dispatch solve "migrate to the new API" --no-plan --until-done --background

    Roles that no flag names come from [flows] in your config. --model and --effort are the executor's.
    --max-cost covers all sessions together.
    """
    launch(flows.solve, None, command.read_prompt(task, prompt_file), **given)
