import click

from dispatch_core import command
from dispatch_flows.ranking import ratings


@click.command()
@click.argument("job_ids", metavar="[ID]", nargs=-1, shell_complete=command.complete_session)
@click.argument("score", type=float)
@command.json_option
def rate(job_ids: tuple[str, ...], score: float, as_json: bool) -> None:
    """Add your own score for a session, from 0 to 10, to the ranking.

    \b
    Examples:
      dispatch rate ID 9

    A rating weighs as much as two verified runs. Rating a session again replaces its score.
    """
    if len(job_ids) > 1:
        raise click.UsageError("Give one ID, and then the score.")
    rating = ratings.rate(command.chosen_job(job_ids[0] if job_ids else None, changes_it=True), score)
    if as_json:
        command.print_json(rating)
    else:
        command.say(f"Rated {rating.session} ({rating.worker}) {score:g} out of {ratings.BEST}.\nnext: dispatch rank")
