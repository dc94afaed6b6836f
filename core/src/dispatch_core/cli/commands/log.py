import click

from dispatch_core import command
from dispatch_core.cli.job_choice import job_argument
from dispatch_core.jobs.kinds import find_job
from dispatch_core.jobs.logs import Log, log_text


@click.command()
@job_argument("all")
@click.option("--verify", "name", flag_value="verify", help="What the verify commands printed.")
@click.option("--setup", "name", flag_value="setup", help="What the setup commands printed.")
@click.option("--worker", "name", flag_value="worker", help="What the worker said and did.")
@click.option("-f", "--follow", is_flag=True, help="Go on printing until the job ends.")
def log(session_id: str, name: Log | None, follow: bool) -> None:
    """Print a job's verify, setup or worker log.

    \b
    Examples:
      dispatch log
      dispatch log ID --worker --follow

    By default it prints the setup log if setup failed, the verify log if verify has run, and otherwise the worker's.
    """
    job, is_empty = find_job(session_id), True
    for text in log_text(job, name, follow=follow):
        click.echo(command.printable(command.without_colour(text)), nl=False)
        is_empty = False
    if is_empty:
        command.say(f"{job.id} has no {f'{name} ' if name else ''}log.", err=True)
