from typing import Any

import click

from dispatch_core import command
from dispatch_core.cli.job_choice import chosen_job
from dispatch_core.jobs import actions


@click.command()
@click.argument("job_id", metavar="[ID]", required=False, shell_complete=command.complete_session)
@click.option("--base", metavar="REF", help="Judge your branch from where it left this one. By default, main.")
@click.option("--base-settings", is_flag=True, help="Read .dispatch.toml from the base, not from your checkout.")
@command.task_options(
    "verify", "expect", "mutants", "allow_check_edits", "allow_old_failures", "cwd", "allow_write", "verify_timeout"
)
@command.task_options("allow_read", "allow_host", "network", "registry_credentials")
@click.option("--sandbox", type=click.Choice(["workspace-write", "none"]), help="none runs the checks unconfined.")
@command.background_option
@command.progress_options
@command.json_option
def verify(
    job_id: str | None, base: str | None, background: bool, as_json: bool, progress: bool, quiet: bool, **options: Any
) -> None:
    """Give the verdict with no worker, on a job's work or on your own.

    \b
    Examples:
      dispatch verify last
      dispatch verify --base main --verify "pytest -q"

    With an ID, it judges that work on top of your checkout as it is now. Without one, it judges your current
    branch and files, whoever wrote them. It leaves your checkout as it is.
    """
    job_id = job_id and chosen_job(job_id, "changes")
    record = actions.start_verify(job_id, base=base, **command.task_fields(options))
    command.finish(record, background=background, as_json=as_json, progress=progress, quiet=quiet)
