from pathlib import Path

import click

from dispatch_core import command
from dispatch_flows.plans.authoring.importing import import_dag
from dispatch_flows.plans.commands.options import file_argument, force_option, output_option, workers_option


@click.command("import")
@file_argument
@workers_option
@output_option
@force_option
@command.json_option
def import_(file: Path, workers: tuple[str, ...], output: Path, force: bool, as_json: bool) -> None:
    """Convert a dag.json, and list what could not be carried over.

    \b
    Example:
      dispatch plan import dag.json --with WORKER -o plan.toml
    """
    written = import_dag(file, workers, output, force)
    if as_json:
        command.print_json(written)
    else:
        command.say(str(written))
