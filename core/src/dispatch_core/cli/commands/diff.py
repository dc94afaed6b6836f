import sys
from collections.abc import Iterable

import click

from dispatch_core import command
from dispatch_core.cli.job_choice import job_argument
from dispatch_core.jobs import actions
from dispatch_core.operations.patch_parts import files_under, patch_lines

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


class _TakesPaths(click.Command):
    """Gives the command all that follows `--` as `paths`. click would take the first of them for the ID."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:end])
        ctx.params["paths"] = args[end + 1 :]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PATH...]"]


@click.command(cls=_TakesPaths)
@job_argument("changes")
@click.option("--stat", is_flag=True, help="List the files instead.")
@command.json_option
def diff(session_id: str, paths: list[str], stat: bool, as_json: bool) -> None:
    """Print the worker's changes as a patch.

    \b
    Examples:
      dispatch diff
      dispatch diff -- src "*.md"
      dispatch diff ID > change.patch

    Each PATH is a file, a folder or a glob, and starts from the current folder.
    """
    record, patch = actions.result(session_id), actions.diff(session_id)
    files = files_under(record, paths)
    if as_json:
        text = b"".join(patch_lines(record, patch, files)).decode(errors="replace") if patch and not stat else None
        command.print_json({"id": record.id, "patch": record.patch, "files": files, "diff": text})
    elif not (patch and files):
        where = f" in {command.name_some(paths)}" if paths else ""
        command.say(f"Session {record.id} changed nothing{where}.", err=True)
    elif stat:
        rows = [(file.status, file.added, file.removed, command.exact_line(file.path, 400)) for file in files]
        command.print_table(("STATUS", "ADDED", "REMOVED", "PATH"), rows)
    elif sys.stdout.isatty():
        _print_for_reading(patch_lines(record, patch, files))
    else:
        sys.stdout.buffer.writelines(patch_lines(record, patch, files))


def _print_for_reading(lines: Iterable[bytes]) -> None:
    in_binary = False
    for line in (data.decode(errors="surrogateescape") for data in lines):
        if not in_binary or line.startswith("diff --git "):
            click.secho(command.printable(line.rstrip("\n")), fg=_COLOURS.get(line[0]))
            in_binary = line == "GIT binary patch\n"
