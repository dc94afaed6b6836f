import click

from dispatch_core import command
from dispatch_core.cli.job_choice import job_argument
from dispatch_core.cli.job_text import print_job
from dispatch_core.jobs.kinds import find_job


@click.command()
@job_argument("all")
@click.option("--answer", is_flag=True, help="Print the worker's whole answer, and nothing else.")
@command.json_option
def show(session_id: str, answer: bool, as_json: bool) -> None:
    """Print a job's verdict, or how far it has come.

    \b
    Examples:
      dispatch show
      dispatch show ID --json
    """
    job = find_job(session_id)
    if answer:
        command.say(job.record().answer or "")
    else:
        print_job(job, as_json)
