from typing import Any

import click

from dispatch_core import command
from dispatch_flows import api as flows
from dispatch_flows.commands import options
from dispatch_flows.commands.launching import launch


@click.command()
@click.argument("session_id", metavar="[ID]", required=False, shell_complete=command.complete_session)
@options.worker_option("--with", "--reviewer", "reviewers", multiple=True, help="A reviewer. Repeatable.")
@click.option("--base", metavar="REF", help="Review all since this branch left REF.")
@click.option("--focus", default="", metavar="TEXT", help="What to look at above all.")
@options.adversarial
@options.role
@command.task_options("image", "attach")
@command.task_options("model", "effort", "cwd", "max_runtime", "idle_timeout", "max_cost", "max_tool_calls", "title")
@command.task_options("allow_read", "allow_host", "network")
@click.option("--sandbox", type=click.Choice(["read-only", "none"]), help="none trusts the CLI's own read-only mode.")
@options.output
def review(focus: str, **given: Any) -> None:
    """Review a session, your uncommitted changes or a branch.

    \b
    Examples:
      dispatch review --with WORKER
      dispatch review ID --with WORKER --with OTHER --adversarial
      dispatch review --base main --focus "the migration" --json

    Exits 0 if every reviewer approves, and 10 if any rejects. A session then stays rejected until a later review
    approves it. If a reviewer fails and none rejects, the exit code is that of the failure.
    """
    if given["session_id"]:
        given["session_id"] = command.chosen_job(given["session_id"], "changes", changes_it=True)
    launch(flows.review, None, focus, **given)
