import shutil
import sys
from pathlib import Path

import click

from dispatch_core import command
from dispatch_core.jobs import actions

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command()
@command.session_argument
@click.option("--stat", is_flag=True, help="List the files instead.")
@command.json_option
def diff(session_id: str, stat: bool, as_json: bool) -> None:
    """Print the worker's changes as a patch.

    \b
    Examples:
      dispatch diff ID
      dispatch diff ID > change.patch
    """
    record, patch = actions.result(session_id), actions.diff(session_id)
    if as_json:
        text = patch.read_bytes().decode(errors="replace") if patch and not stat else None
        command.print_json({"id": record.id, "patch": record.patch, "files": record.files, "diff": text})
    elif not patch:
        command.say(f"Session {record.id} changed nothing.", err=True)
    elif stat:
        rows = [(file.status, file.added, file.removed, command.exact_line(file.path, 400)) for file in record.files]
        command.print_table(("STATUS", "ADDED", "REMOVED", "PATH"), rows)
    elif sys.stdout.isatty():
        _print_for_reading(patch)
    else:
        with patch.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)


def _print_for_reading(patch: Path) -> None:
    in_binary = False
    with patch.open(encoding="utf-8", errors="surrogateescape", newline="\n") as lines:
        for line in lines:
            if not in_binary or line.startswith("diff --git "):
                click.secho(command.printable(line.rstrip("\n")), fg=_COLOURS.get(line[0]))
                in_binary = line == "GIT binary patch\n"
