from functools import partial

import click

from dispatch_core import api, command
from dispatch_github.commands.consent import agreed_commits
from dispatch_github.following.job import PullRequestJob, Request
from dispatch_github.following.rounds import Caps
from dispatch_github.publishing import gates
from dispatch_github.publishing.options import Options
from dispatch_github.publishing.publisher import Preview, Published, Publisher, plan, preview
from dispatch_github.publishing.work import find_work


@click.command()
@command.job_argument("changes", changes_it=True)
@click.option("--dry-run", is_flag=True, help="Only print the title and the body.")
@click.option("--base", metavar="BRANCH", help="The branch to merge into. By default, the one that you are on.")
@click.option("--branch", metavar="NAME", help="The new branch. By default, dispatch/ and the subject.")
@click.option("-m", "--message", metavar="TEXT", help="The commit message, whose first line is the title.")
@click.option("-e", "--edit", is_flag=True, help="Edit the commit message first.")
@click.option("--per-task", is_flag=True, help="For a plan, push one commit for each task.")
@click.option("--no-verify", is_flag=True, help="Skip your pre-commit, commit-msg and pre-push hooks.")
@click.option("-y", "--yes", is_flag=True, help="Let your unpushed commits go along, without asking.")
@click.option("--force", is_flag=True, help="Push work that did not pass. The push itself is never forced.")
@click.option("--follow", is_flag=True, help="Wait for CI, and have the worker mend failures and review comments.")
@click.option("--rounds", type=click.IntRange(0), metavar="N", help="With --follow, the most fixes (3).")
@click.option("--max-cost", type=click.FloatRange(0), metavar="USD", help="With --follow, for all fixes together (5).")
@command.background_option
@command.progress_options
@command.json_option
def pr(
    session_id: str, dry_run: bool, base: str | None, branch: str | None, message: str | None, edit: bool,
    per_task: bool, no_verify: bool, yes: bool, force: bool, follow: bool, rounds: int | None,
    max_cost: float | None, background: bool, progress: bool, quiet: bool, as_json: bool,
) -> None:  # fmt: skip
    """Push a job's changes, and open a draft pull request.

    \b
    Examples:
      dispatch pr --dry-run
      dispatch pr ID
      dispatch pr plan.toml --per-task
      dispatch pr ID --follow --background

    The change goes on the commit that the run began from, without your uncommitted files, and is verified again
    if that differs from what was verified. Your checkout and branch stay as they are. Running it again updates the
    same pull request. It never merges. It needs GitHub's CLI, gh.
    """
    if not follow and (background or rounds is not None or max_cost is not None):
        raise api.DispatchError("--background, --rounds and --max-cost belong to --follow. Add it, or leave them out.")
    if follow and (dry_run or force):
        raise api.DispatchError("--follow goes with neither --dry-run nor --force. Run those first, without it.")
    if message is not None and not message.strip():
        raise api.DispatchError("The message is empty. Give -m some text, or leave it out.")
    work = find_work(session_id)
    if per_task and not work.parts:
        raise api.DispatchError(f"--per-task is for a plan, and {work.job_id} has no tasks. Leave it out.")
    if edit:
        message = command.edit_message(message or work.message, work.repository.root)
    options = Options(
        base=base,
        branch=branch,
        message=message,
        no_verify=no_verify,
        per_task=per_task,
        force=force,
        unattended=follow,
    )
    if dry_run:
        _print_preview(preview(work, options), as_json)
        return

    publication, unpushed = plan(work, options)
    if not (force or publication.pushed):
        gates.require_accepted(work, unattended=False)
    options.agreed = agreed_commits(unpushed, "Push them first, or pass --yes.", yes)
    if follow:
        record = PullRequestJob.begin(Request(source=work.record.id, options=options, follow=Caps(rounds, max_cost)))
        command.finish(record, background=background, as_json=as_json, progress=progress, quiet=quiet)
    published = Publisher(work, options, partial(_show_verification, progress=progress, quiet=quiet)).publish()
    _print_published(published, work.job_id, as_json)


def _show_verification(check: api.Record, progress: bool, quiet: bool) -> api.Record:
    if not quiet:
        command.say("The commit to push differs from the files that were verified. Verifying it.", err=True)
    return command.follow(check, progress=progress, quiet=quiet)


def _print_preview(shown: Preview, as_json: bool) -> None:
    if as_json:
        command.print_json(shown)
        return
    command.say(f"{shown.title}\n\n{shown.body}")
    if shown.verifies_again:
        command.say("Without your uncommitted files it will be verified again, so the evidence may change.", err=True)


def _print_published(published: Published, session: str, as_json: bool) -> None:
    for warning in published.warnings:
        command.say(f"warning: {warning}", err=True)
    if as_json:
        command.print_json(published)
        return
    if published.opened:
        command.say(f"Opened a draft from {published.branch} into {published.base}.", err=True)
    elif published.pushed:
        command.say(f"Pushed {published.commit[:10]} to {published.branch}.", err=True)
    else:
        command.say(f"{published.branch} already has all of the work.", err=True)
    command.say(published.url)
    command.say(f"next: dispatch pr {session} --follow", err=True)
