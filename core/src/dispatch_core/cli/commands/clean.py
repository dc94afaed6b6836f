import click

from dispatch_core import command
from dispatch_core.operations import cleaning


@click.group(invoke_without_command=True)
@click.option("--remove", is_flag=True, help="Really remove. Without it, this is a dry run.")
@click.option("--keep", type=click.IntRange(0), metavar="N", help="Finished sessions to keep (100).")
@click.option("--idle-days", type=click.FloatRange(0), metavar="D", help="Remove workspaces idle this long (7).")
@command.json_option
@click.pass_context
def clean(context: click.Context, remove: bool, keep: int | None, idle_days: float | None, as_json: bool) -> None:
    """Remove old sessions and idle workspaces. Unapplied work is always kept.

    \b
    Examples:
      dispatch clean
      dispatch clean --keep 10 --idle-days 1 --remove
      dispatch clean schedule install
    """
    if context.invoked_subcommand:
        return
    removals = cleaning.clean(remove=remove, keep=keep, idle_days=idle_days)
    if as_json:
        command.print_json({"removed": remove, "items": removals})
        return
    if removals:
        command.print_table(("KIND", "NAME", "WHY"), [(item.kind, item.name, item.reason) for item in removals])
    count = command.counted(len(removals), "item")
    command.say(
        "Nothing to remove."
        if not removals
        else f"Removed {count}."
        if remove
        else f"Would remove {count}. Add --remove."
    )


@clean.command()
@click.argument("action", type=click.Choice(["install", "status", "uninstall"]))
@command.json_option
def schedule(action: str, as_json: bool) -> None:
    """Clean once a day, through cron or launchd.

    \b
    Examples:
      dispatch clean schedule install
      dispatch clean schedule status
    """
    from dispatch_core.system import schedule as scheduler

    if action != "status":
        scheduler.set_schedule(action == "install")
    status = scheduler.schedule_status()
    if as_json:
        command.print_json(status)
        return
    command.say(f"Scheduled daily with {status.scheduler}." if status.installed else "Not scheduled.")
    if status.last_run:
        command.say(f"Last run, {command.local_time(status.last_run)}: {status.last_result}")
