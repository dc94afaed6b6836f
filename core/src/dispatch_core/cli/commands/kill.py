import click

from dispatch_core import command
from dispatch_core.cli.job_choice import chosen_running_job
from dispatch_core.cli.job_text import print_job
from dispatch_core.jobs.kinds import find_job


@click.command()
@click.argument("session_id", metavar="[ID]", required=False, shell_complete=command.complete_session)
@command.json_option
def kill(session_id: str | None, as_json: bool) -> None:
    """Stop a job and all that it started. Its work is kept.

    \b
    Examples:
      dispatch kill ID
    """
    job = find_job(chosen_running_job(session_id))
    job.kill()
    print_job(job, as_json)
