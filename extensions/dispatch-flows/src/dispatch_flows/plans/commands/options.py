"""Options and arguments that several of the commands share."""

import re
from pathlib import Path

import click

from dispatch_core import api, command
from dispatch_flows.plans.file.identity import identify
from dispatch_flows.plans.file.plan import Plan
from dispatch_flows.plans.file.reading import read_plan
from dispatch_flows.plans.store.journal import PlanJournal

file_argument = click.argument("file", type=click.Path(path_type=Path))
plan_argument = click.argument("file", metavar="FILE|ID", type=click.Path(path_type=Path))
jobs_option = click.option("-j", "--jobs", type=click.IntRange(1), metavar="N", help="How many tasks at once (4).")
output_option = click.option(
    "-o", "--output", type=click.Path(path_type=Path), default="plan.toml", metavar="FILE", help="Where (plan.toml)."
)
force_option = click.option("--force", is_flag=True, help="Replace that file if it exists.")
workers_option = click.option(
    "--with", "--worker", "workers", multiple=True, metavar="WORKER", shell_complete=command.complete_worker,
    help="Who will do the tasks. Repeatable.",
)  # fmt: skip


def is_id(file: Path) -> bool:
    """Say whether a FILE|ID argument is an id."""
    return bool(re.fullmatch("(plan-)?[0-9a-f]{12}", str(file))) and not file.exists()


def id_of(file: Path) -> str:
    return str(file).removeprefix("plan-") if is_id(file) else identify(file)[0]


def plan_in(file: Path) -> Plan:
    """Read the plan that a FILE|ID argument names, as its file is now."""
    if not is_id(file):
        return read_plan(file)
    if not (header := PlanJournal(str(file)).read_header()):
        raise api.DispatchError(f"There is no plan {file}, or it was discarded. Give its file.")
    return read_plan(header.file, header.repository)
