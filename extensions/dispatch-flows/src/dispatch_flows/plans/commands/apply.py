from pathlib import Path

import click

from dispatch_core import api, command
from dispatch_flows.plans.commands.options import id_of, plan_argument
from dispatch_flows.plans.job import PlanJob


@click.command()
@plan_argument
@click.option("--commit", is_flag=True, help="Also make one commit on the current branch.")
@click.option("--per-task", is_flag=True, help="Make one commit for each task, with its worker's message.")
@click.option("--branch", metavar="NAME", help="Commit to a new branch, and leave your checkout as it is.")
@click.option("-m", "--message", metavar="TEXT", help="For one commit. By default, the title and a list of the tasks.")
@click.option("--no-verify", is_flag=True, help="Skip your pre-commit and commit-msg hooks, as git does.")
@click.option("--force", is_flag=True, help="Apply what did pass of a plan that failed.")
@command.json_option
def apply(
    file: Path, commit: bool, per_task: bool, branch: str | None, message: str | None, no_verify: bool, force: bool,
    as_json: bool,
) -> None:  # fmt: skip
    """Land a finished plan, as one change or one commit for each task.

    \b
    Examples:
      dispatch plan apply plan.toml
      dispatch plan apply plan.toml --per-task --branch orders

    It lands all of the work or none. `dispatch rewind` takes it out again, with its commits.
    """
    job = PlanJob.of(id_of(file))
    if not job.exists():
        raise api.DispatchError(f"{file} has not been run here. `dispatch plan run` runs it.")
    if message is not None and not (commit or per_task or branch):
        raise api.DispatchError("-m is for a commit's message. Add --commit or --branch.")
    record = api.apply(
        job.id, force=force, commit=commit, branch=branch, message=message, no_verify=no_verify, per_part=per_task
    )
    files = command.counted(len(record.files), "file")
    how = ", with one commit for each task" if per_task else ""
    if as_json:
        command.print_json(record)
    elif branch:
        command.say(f"Committed {files} to the new branch {branch}{how}.")
    else:
        done = "Applied and committed" if commit or per_task else "Applied"
        command.say(f"{done} {files} in {record.repository}{how}. To undo: dispatch rewind {job.id}")
    for warning in record.warnings:
        command.say(f"warning: {warning}", err=True)
