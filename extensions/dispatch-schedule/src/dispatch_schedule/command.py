import click

from dispatch_core import command
from dispatch_schedule import job


@click.command()
@click.argument("action", type=click.Choice(["install", "status", "uninstall"]))
@command.json_option
def schedule(action: str, as_json: bool) -> None:
    """Clean once a day, through cron or launchd.

    \b
    Examples:
      dispatch clean schedule install
      dispatch clean schedule status
    """
    if action == "install":
        job.install()
    elif action == "uninstall":
        job.uninstall()
    status = job.status()
    if as_json:
        command.print_json(status)
        return
    command.say(f"Scheduled daily with {status.scheduler}." if status.installed else "Not scheduled.")
    if status.last_run:
        command.say(f"Last run, {command.local_time(status.last_run)}: {status.last_result}")
