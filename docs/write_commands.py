"""Writes commands.md from the commands' own help. Run it with every package installed."""

from pathlib import Path

import click

from dispatch_core.cli.group import dispatch

PAGE = Path(__file__).parent / "reference/commands.md"
INTRODUCTION = """# Commands

Generated from `--help` by `python docs/write_commands.py`.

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


def sections(command, name, parent=None):
    context = click.Context(command, parent, info_name=name, terminal_width=110, help_option_names=[])
    yield f"\n## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        if not (found := command.get_command(context, child)).hidden:
            yield from sections(found, child, context)


def page():
    return INTRODUCTION + "".join(sections(dispatch, "dispatch"))


if __name__ == "__main__":
    PAGE.write_text(page())
