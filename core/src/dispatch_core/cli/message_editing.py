"""Letting the user edit a commit message."""

import shlex
from pathlib import Path

import click

from dispatch_core.support.errors import DispatchError


def edit_message(message: str, folder: Path) -> str:
    """Open the message in the editor that git would use in `folder`, and return what was saved."""
    from dispatch_core.delivery.users_git import UsersGit

    exit_code, editor, _ = UsersGit(folder).run("var", "GIT_EDITOR")
    if exit_code:
        raise DispatchError("--edit needs an editor. Set GIT_EDITOR or EDITOR, or give the message with -m.")
    in_a_shell = shlex.join(["sh", "-c", f'{editor} "$@"', "editor"])  # as git runs it
    try:
        edited = click.edit(f"{message}\n", editor=in_a_shell, require_save=False)
    except click.ClickException:
        raise DispatchError(f"The editor `{editor}` failed, so nothing was committed. Try again, or use -m.") from None
    if not (edited and edited.strip()):
        raise DispatchError("The message is empty, so nothing was committed.")
    return edited.strip()
