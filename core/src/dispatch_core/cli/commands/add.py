import shlex

import click

from dispatch_core import command
from dispatch_core.accounts import installing


@click.command()
@click.argument("names", metavar="BACKEND...", nargs=-1, required=True)
@click.option("--dry-run", is_flag=True, help="Print the installer's command, and do not run it.")
def add(names: tuple[str, ...], dry_run: bool) -> None:
    """Install a backend, or another of dispatch's packages.

    \b
    Examples:
      dispatch add BACKEND
      dispatch add all --dry-run

    It uses whichever of pip, pipx and uv installed dispatch, and the folder or git commit that dispatch came
    from. What is already installed stays. The vendor's own CLI is separate: `dispatch setup` offers to install it.
    """
    installer = installing.command_to_add(names)
    command.say(shlex.join(installer), err=not dry_run)
    if not dry_run:
        installing.install(installer)
        command.say(f"Added {', '.join(names)}.\nnext: dispatch setup")
