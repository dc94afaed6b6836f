import click

from dispatch_core import command
from dispatch_core.cli.job_choice import job_argument
from dispatch_core.cli.job_text import print_job, progress_text
from dispatch_core.jobs.kinds import find_job


@click.command()
@job_argument("all")
@command.json_option
def watch(session_id: str, as_json: bool) -> None:
    """Follow a job's steps until it ends. Ctrl-C leaves it running.

    \b
    Examples:
      dispatch watch ID
      dispatch watch ID --json      one event a line
    """
    job = find_job(session_id)
    for item in job.watch():
        if as_json:
            command.print_json({"note": item} if isinstance(item, str) else item)
        elif line := progress_text(item):
            command.say(line)
    if not as_json:
        print_job(job)
