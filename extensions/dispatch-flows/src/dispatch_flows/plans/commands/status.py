from pathlib import Path

import click

from dispatch_core import command
from dispatch_flows.plans.calls import plan_file_status, plan_status
from dispatch_flows.plans.commands.options import id_of, is_id, plan_argument
from dispatch_flows.plans.reporting import live, text
from dispatch_flows.plans.reporting.status import PlanStatus
from dispatch_flows.plans.store.journal import PlanJournal


@click.command()
@plan_argument
@click.option("--watch", is_flag=True, help="Follow the plan until it ends.")
@command.json_option
def status(file: Path, watch: bool, as_json: bool) -> None:
    """Show each task's state, question and tokens.

    \b
    Examples:
      dispatch plan status plan.toml
      dispatch plan status plan.toml --watch
      dispatch plan status plan-3f9a1c0b7d2e

    With a file, it shows what `plan run` would find. With an id, it shows the plan as it was last run.
    """
    if watch:
        live.watch(id_of(file))
    found = _status_of(file)
    if as_json:
        command.print_json(found)
    else:
        command.print_table(text.STATUS_COLUMNS, list(map(text.status_row, found.tasks)))
        command.say(text.status_footer(found))


def _status_of(file: Path) -> PlanStatus:
    if is_id(file):
        return plan_status(str(file))
    journal = PlanJournal(id_of(file))
    is_file_beside_the_point = journal.folder.is_running() or not file.exists()
    if is_file_beside_the_point and journal.read_header():
        found = plan_status(journal.id)
        found.file = str(file)
        return found
    return plan_file_status(file)
