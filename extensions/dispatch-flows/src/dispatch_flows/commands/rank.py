import click

from dispatch_core import command
from dispatch_flows.ranking import leaderboards, standings
from dispatch_flows.ranking.ordering import Standing
from dispatch_flows.settings import settings


@click.command(cls=command.TakesProse)
@click.argument("task", required=False)
@click.option("--category", metavar="C", help="The kind of task, such as security.")
@click.option(
    "--with",
    "workers",
    multiple=True,
    metavar="WORKER",
    shell_complete=command.complete_worker,
    help="Rank these, not your pool. Repeatable.",
)
@click.option("--import", "files", multiple=True, metavar="FILE", help="Use this leaderboard as a prior from now on.")
@click.option("--source", metavar="URL", help="Where the imported file came from.")
@click.option("--forget", multiple=True, metavar="NAME", help="Stop using this imported leaderboard.")
@command.json_option
def rank(
    task: str | None,
    category: str | None,
    workers: tuple[str, ...],
    files: tuple[str, ...],
    source: str | None,
    forget: tuple[str, ...],
    as_json: bool,
) -> None:
    """Show the order in which `route` tries your pool, and why.

    \b
    Examples:
      dispatch rank
      dispatch rank "port the parser to the new AST" --category refactor
      dispatch rank --import polyglot_leaderboard.yml

    PASS is the estimated chance of a pass, with a range that narrows as verified sessions add up. PER PASS is what
    a pass is expected to cost, with your time if `hourly_rate` is set under [flows].

    --import reads Aider's or SWE-bench's leaderboard, or a CSV file with the columns `model` and `score`.
    """
    if source and not files:
        raise click.UsageError("--source describes the file of --import. Give that too.")
    for name in forget:
        leaderboards.forget_leaderboard(name)
        command.say(f"Forgot {name}.", err=True)
    imported = [_import(file, source, category) for file in files]
    if (files or forget) and not (workers or settings().pool):
        if as_json:
            command.print_json([])
        return

    ranked = standings.rank(workers, category, prompt=command.read_prompt(task, None))
    for name in imported:
        if not any(line.startswith(f"{name} ") for standing in ranked for line in standing.benchmarks):
            command.say(f"{name} lists fewer than two of these workers' models, so it changes nothing yet.", err=True)
    if as_json:
        command.print_json(ranked)
        return
    command.print_table(("WORKER", "PASS", "RUNS", "PLAN", "COST", "TIME", "PER PASS", "WHY"), list(map(_row, ranked)))
    for standing in ranked:
        if standing.benchmarks:
            command.say(f"{standing.worker} starts from: {'; '.join(standing.benchmarks)}")


def _import(file: str, source: str | None, category: str | None) -> str:
    from dispatch_flows.ranking.importing import import_leaderboard

    board = import_leaderboard(file, source, category)
    command.say(f"Imported {len(board.entries)} scores as '{board.name}', from {board.source}", err=True)
    return board.name


def _row(standing: Standing) -> tuple[object, ...]:
    if standing.unusable:
        return standing.worker, None, None, None, None, None, None, standing.reason
    quota = "" if standing.quota_left is None else f", {standing.quota_left:.0f}% left"
    return (
        standing.worker,
        f"{standing.estimate:.0%} ({standing.low * 100:.0f}-{standing.high * 100:.0f})",
        f"{standing.passes}/{standing.runs}" + (f", {standing.ratings} rated" if standing.ratings else ""),
        standing.billing.replace("subscription", "flat-rate") + quota,
        None if standing.cost_usd is None else command.dollars(standing.cost_usd),
        None if standing.seconds is None else command.duration(standing.seconds),
        None if standing.cost_per_pass_usd is None else command.dollars(standing.cost_per_pass_usd),
        standing.reason,
    )
