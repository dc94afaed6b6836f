"""Writes commands.md from the commands' own help. Run it with every package installed."""

from pathlib import Path

import click

from dispatch_core.cli.group import dispatch

PAGE = Path(__file__).parent / "reference/commands.md"
INTRODUCTION = """# Commands

This page lists every command, and the options of `run`, most of which the flows share. For any other command's
options and examples, run `dispatch COMMAND --help`.

`WORKER` is `backend`, `backend:model`, or a name from `[workers]` in [your config](configuration.md). `ID` is a
job's id, any part of it that is unique, or `last`. Results go to stdout; the
id and progress go to stderr. A task that is a single word beginning with a dash needs `--` before it.
[Verdicts](verdicts.md) has the exit codes and the JSON.

For completion of commands, workers and ids, add the line for your shell to its start-up file:

```sh
eval "$(_DISPATCH_COMPLETE=bash_source dispatch)"
eval "$(_DISPATCH_COMPLETE=zsh_source dispatch)"
_DISPATCH_COMPLETE=fish_source dispatch | source
```
"""


def commands_below(group, context):
    """Yield the context of each command in a group, and in its groups."""
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if not command.hidden:
            own = click.Context(command, context, info_name=name, terminal_width=110, help_option_names=[])
            yield own
            if isinstance(command, click.Group):
                yield from commands_below(command, own)


def page():
    contexts = list(commands_below(dispatch, click.Context(dispatch, info_name="dispatch")))
    rows = ["| Command | What it does |", "|---|---|"]
    for context in contexts:
        name = context.command_path.removeprefix("dispatch ")
        rows.append(f"| `{name}` | {context.command.get_short_help_str(200)} |")
    run = next(context for context in contexts if context.command_path == "dispatch run")
    table = "\n".join(rows)
    return f"{INTRODUCTION}\n## Every command\n\n{table}\n\n## The options of run\n\n```text\n{run.get_help()}\n```\n"


if __name__ == "__main__":
    PAGE.write_text(page())
