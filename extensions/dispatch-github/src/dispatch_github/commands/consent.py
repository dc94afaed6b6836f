"""Asking before the user's own commits are published."""

import sys

import click

from dispatch_core import api, command

_MOST_LISTED = 20


def agreed_commits(unpushed: dict[str, str], remedy: str, yes: bool = False) -> list[str]:
    """Name the commits, and return their ids if the user agrees. `remedy` is for a script, which cannot be asked."""
    if not unpushed:
        return []
    lines = [f"  {line}" for line in list(unpushed.values())[:_MOST_LISTED]]
    if len(unpushed) > _MOST_LISTED:
        lines.append(f"  and {len(unpushed) - _MOST_LISTED} more")
    text = "\n".join([f"{command.counted(len(unpushed), 'unpushed commit')} of yours would go along:", *lines])
    if not (yes or (sys.stdin.isatty() and sys.stderr.isatty())):
        raise api.DispatchError(f"{text}\n{remedy}")
    command.say(text, err=True)
    if not (yes or click.confirm("Publish them too?", err=True)):
        raise api.DispatchError("Nothing was pushed.")
    return list(unpushed)
