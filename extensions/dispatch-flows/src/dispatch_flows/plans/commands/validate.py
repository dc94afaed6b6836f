import sys
from pathlib import Path

import click

from dispatch_core import api, command
from dispatch_flows.plans.calls import validate_plan
from dispatch_flows.plans.commands.options import file_argument
from dispatch_flows.plans.file.reading import read_plan


@click.command()
@file_argument
@command.json_option
def validate(file: Path, as_json: bool) -> None:
    """Report every problem in a plan.

    \b
    Example:
      dispatch plan validate plan.toml
    """
    if not as_json:
        command.say(f"{file} is valid: {command.counted(read_plan(file).size, 'task')}.")
        return
    validation = validate_plan(file)
    command.print_json(validation)
    if not validation.valid:
        sys.exit(api.DispatchError.exit_code)
