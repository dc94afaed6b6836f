import click

from dispatch_core import command
from dispatch_flows.plans.listing import PlanSummary, list_plans


@click.command("list")
@click.option("--all", "with_discarded", is_flag=True, help="Also list those that were discarded.")
@command.json_option
def list_(with_discarded: bool, as_json: bool) -> None:
    """List the plans that have been run.

    \b
    Example:
      dispatch plan list
    """
    plans = list_plans(with_discarded)
    if as_json:
        command.print_json(plans)
    elif plans:
        command.print_table(("PASSED", "LAST RUN", "FILE", "STATE", "ID"), list(map(_row, plans)))
    else:
        command.say("No plan has been run. `dispatch plan --help` shows how to write one.", err=True)


def _row(plan: PlanSummary) -> tuple[str, ...]:
    when = "running" if plan.running else command.local_time(plan.updated_at)
    state: str = plan.outcome if plan.outcome and not plan.discarded else plan.state
    if plan.awaits_approval:
        state = "needs_approval"
    return f"{plan.passed}/{plan.total}", when, plan.file, state, f"plan-{plan.id}"
