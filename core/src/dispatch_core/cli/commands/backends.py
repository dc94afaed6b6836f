import click

from dispatch_core import command
from dispatch_core.operations import listing
from dispatch_core.operations.listing import BackendInfo


@click.command()
@command.json_option
def backends(as_json: bool) -> None:
    """List the installed backends.

    \b
    Examples:
      dispatch backends
    """
    found = listing.backends()
    if as_json:
        command.print_json(found)
    else:
        rows = [(info.name, ", ".join(info.aliases), *_status(info)) for info in found]
        command.print_table(("BACKEND", "ALIAS", "STATUS", "ABOUT"), rows)


def _status(info: BackendInfo) -> tuple[str, str]:
    if info.broken:
        return "broken", info.broken
    return ("installed", info.summary) if info.executable else ("no CLI", info.install or info.summary)
