import sys
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

import click
from msgspec.structs import asdict, replace

from dispatch_core import command
from dispatch_flows.plans.calls import plan_status, run_plan, start_plan
from dispatch_flows.plans.commands.options import jobs_option, plan_argument, plan_in
from dispatch_flows.plans.commands.show import print_outline
from dispatch_flows.plans.file.plan import Plan
from dispatch_flows.plans.reporting import live
from dispatch_flows.plans.reporting.text import plan_text
from dispatch_flows.plans.running.rehearsal import rehearse
from dispatch_flows.plans.running.run import RunOptions
from dispatch_flows.running.control import Control
from dispatch_flows.running.verdict import Verdict


@click.command()
@plan_argument
@jobs_option
@click.option("--max-cost", type=click.FloatRange(0, 1e9), metavar="USD", help="Stop once this run has spent so much.")
@click.option("--cluster", metavar="ADDRESS", help="Run the tasks on this Dask scheduler's workers.")
@command.task_options("allow_read", "allow_host", "network")
@click.option("--sandbox", type=click.Choice(["none"]), help="none runs every worker and check unconfined.")
@click.option("--apply", is_flag=True, help="Apply the merged result if everything passes.")
@click.option("--dry-run", is_flag=True, help="Check the workers and show what would run.")
@click.option(
    "--wait-for-answers/--no-wait-for-answers", default=None,
    help="Stay while a question or an approval is open. The default on a terminal and in the background.",
)  # fmt: skip
@command.background_option
@command.progress_options
@command.json_option
def run(
    file: Path, dry_run: bool, wait_for_answers: bool | None, background: bool, progress: bool, quiet: bool,
    sandbox: str | None, as_json: bool, **options: Any,
) -> None:  # fmt: skip
    """Run what has not passed yet, then merge and verify it all.

    \b
    Examples:
      dispatch plan run plan.toml --jobs 8 --max-cost 5
      dispatch plan run plan.toml --background --apply
      dispatch plan run plan.toml --cluster tcp://scheduler:8786

    Run it again to continue after a failure, an edit or a crash. Nothing of yours changes until `dispatch apply`.
    """
    plan, unconfined = plan_in(file), sandbox == "none"
    on_terminal = sys.stderr.isatty() and not quiet
    waits = (background or on_terminal) if wait_for_answers is None else wait_for_answers
    options |= {"unconfined": unconfined, "wait_for_answers": waits}
    if dry_run:
        rehearse(RunOptions(**options).given_to(plan), options["max_cost"], options["cluster"])
        print_outline(plan, options["jobs"], as_json)
    elif background:
        command.finish(start_plan(plan, **options), background=True, as_json=as_json, progress=progress, quiet=quiet)
    else:
        verdict = _run_here(plan, options, show_progress=on_terminal or (progress and not quiet))
        status = replace(plan_status(plan.id), file=plan.shown_as)
        status.end_as(verdict.outcome, verdict.error)
        if as_json:
            command.print_json(asdict(verdict) | {"tasks": status.tasks})
        else:
            command.print_outcome(command.printable(plan_text(status, verdict.apply_error)))
        sys.exit(verdict.exit_code)


def _run_here(plan: Plan, options: dict[str, Any], show_progress: bool) -> Verdict:
    """Run the plan in a thread, so that Ctrl-C, which stops its workers, never lands in the middle of a start."""
    control = Control()
    verdict: Future[Verdict] = Future()

    def work() -> None:
        try:
            verdict.set_result(run_plan(plan, control=control, **options))
        except BaseException as error:
            verdict.set_exception(error)

    with suppress(KeyboardInterrupt):
        Thread(target=work, daemon=True).start()
        if show_progress:
            live.follow(plan, lambda seconds: bool(wait([verdict], seconds).done))
        return verdict.result()
    control.cancel()
    command.say("\nStopping the workers and saving their work.", err=True)
    return verdict.result()
