import click

from dispatch_core import command
from dispatch_core.operations import cleaning
from dispatch_core.support import entry_points


class Subcommands(click.Group):
    """Those that packages offer under `dispatch.clean_commands`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(entry_points.offered("clean_commands"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        target = entry_points.offered("clean_commands").get(cmd_name)
        return entry_points.load(target) if target else None


@click.group(cls=Subcommands, invoke_without_command=True)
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
    if not removals:
        command.say("Nothing to remove.")
    elif remove:
        command.say(f"Removed {count}.")
    else:
        command.say(f"Would remove {count}. Add --remove.")
