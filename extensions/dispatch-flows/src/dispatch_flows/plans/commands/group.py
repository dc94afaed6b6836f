"""The `dispatch plan` group, which imports only the command that is used."""

from importlib import import_module
from typing import cast

import click

from dispatch_core import api

# Here, so that listing the commands imports none of them.
_SUMMARIES = {
    "draft": "Have a planner write a plan.",
    "import": "Convert a dag.json.",
    "validate": "Report every problem in a plan.",
    "show": "Draw the waves and the critical path, with estimates.",
    "run": "Run what has not passed yet, then merge and verify it all.",
    "status": "Show each task's state, question and tokens.",
    "approve": "Approve a task that waits for you.",
    "apply": "Land a finished plan, as one change or one commit for each task.",
    "stop": "Stop a plan and its workers.",
    "discard": "Forget a plan's progress and drop its work.",
    "list": "List the plans that have been run.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _SUMMARIES:
            name = f"{cmd_name}_" if cmd_name in ("import", "list") else cmd_name
            return cast(click.Command, getattr(import_module(f"{__package__}.{name}"), name))
        if ctx.resilient_parsing:
            return None
        advice = api.did_you_mean(cmd_name, _SUMMARIES) or " `dispatch plan --help` lists them."
        raise api.DispatchError(f"There is no command 'plan {cmd_name}'.{advice}")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_SUMMARIES.items()))


@click.group(cls=_Commands)
def plan() -> None:
    """Run a graph of dependent tasks in parallel, and merge the results.

    \b
    Examples:
      dispatch plan draft "add orders, with an HTTP API" --with WORKER
      dispatch plan show plan.toml
      dispatch plan run plan.toml --jobs 8 --max-cost 5

    \b
    A plan is a TOML file:
      [defaults]
      worker = "WORKER"
      verify = ["pytest -q"]
      [tasks.schema]
      prompt = "Add the orders table"
      [tasks.api]
      prompt = "Expose orders over HTTP"
      needs = ["schema"]

    A task takes the options of `dispatch run` that do not widen the sandbox. each = "src/**/*.py" makes one task
    for every file, with its name in {path}. run = "COMMAND" needs no worker, flow = "solve" or "race" and
    reviewer = "WORKER" bring in more workers, and approve = true waits for you.
    """
