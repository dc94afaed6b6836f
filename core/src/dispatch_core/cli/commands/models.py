import click

from dispatch_core import command
from dispatch_core.accounts import providers
from dispatch_core.cli.commands.doctor import timeout_option


@click.command()
@command.worker_argument
@timeout_option
@command.json_option
def models(worker: str, timeout: float, as_json: bool) -> None:
    """List the models that a backend's CLI offers.

    \b
    Examples:
      dispatch models BACKEND
      dispatch run BACKEND:MODEL "fix the failing test"
    """
    found = providers.models(worker, timeout)
    if as_json:
        command.print_json(found)
    else:
        command.say("\n".join(map(command.one_line, found)))
