from pathlib import Path

import click

from dispatch_core import command
from dispatch_core.cli.job_choice import job_argument
from dispatch_core.jobs import actions, sending
from dispatch_core.support.errors import DispatchError


@click.command()
@job_argument("changes", changes_it=True)
@click.option("--commit", is_flag=True, help="Also commit the change, alone, on the current branch.")
@click.option("--branch", metavar="NAME", help="Commit it to a new branch, and leave your checkout as it is.")
@click.option("-m", "--message", metavar="TEXT", help="The commit message. By default, the worker's.")
@click.option("-e", "--edit", is_flag=True, help="Edit the commit message first.")
@click.option("--no-verify", is_flag=True, help="Skip your pre-commit and commit-msg hooks, as git does.")
@click.option("--force", is_flag=True, help="Apply work that did not pass.")
@command.json_option
def apply(
    session_id: str, commit: bool, branch: str | None, message: str | None, edit: bool, no_verify: bool, force: bool,
    as_json: bool,
) -> None:  # fmt: skip
    """Merge a job's change into your checkout, uncommitted.

    \b
    Examples:
      dispatch apply
      dispatch apply ID --branch fix-login -m "Fix the login redirect"

    On a conflict it changes nothing, names the files and exits with 1.
    """
    if edit:
        if not (commit or branch):
            raise DispatchError("--edit is for a commit's message. Add --commit or --branch.")
        if not force:
            actions.require_accepted(session_id)  # before the user has typed anything
        folder = Path(actions.result(session_id).repository)
        message = command.edit_message(message or sending.commit_message(session_id), folder)
    record = actions.apply(session_id, force=force, commit=commit, branch=branch, message=message, no_verify=no_verify)
    files = command.counted(len(record.files), "file")
    if as_json:
        command.print_json(record)
    elif branch:
        command.say(f"Committed {files} to the new branch {branch}.")
    else:
        done = "Applied and committed" if commit else "Applied"
        command.say(f"{done} {files} in {record.repository}. To undo: dispatch rewind {record.id}")
    for warning in record.warnings:
        command.say(f"warning: {warning}", err=True)
