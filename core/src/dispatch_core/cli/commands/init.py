import sys
from pathlib import Path

import click
from msgspec import to_builtins

from dispatch_core import command
from dispatch_core.cli.job_choice import can_ask
from dispatch_core.evidence.runs import CheckRun
from dispatch_core.onboarding import trials
from dispatch_core.onboarding.differences import differences, likely_gaps
from dispatch_core.onboarding.project import Project, find_project, verify_line, write_project_file
from dispatch_core.onboarding.trials import Trial
from dispatch_core.sessions.record import Record
from dispatch_core.settings.load import checked_commands, load_settings
from dispatch_core.settings.needs import grant_needs, ungranted_needs
from dispatch_core.support.text import last_lines

_MOST_DIFFERENCES = 10


@click.command()
@click.option("--verify", multiple=True, metavar="CMD", help="Use this command, not the detected one. Repeatable.")
@click.option(
    "--by-hand/--no-by-hand", default=None, help="Whether to also run verify in your checkout. By default it asks."
)
def init(verify: tuple[str, ...], by_hand: bool | None) -> None:
    """Write this project's .dispatch.toml, and prove that it works.

    \b
    Examples:
      dispatch init
      dispatch init --verify "make check" --by-hand

    It runs verify in a sandboxed workspace, with no worker, and compares that with the result in your checkout if you
    agree. It never changes an existing file's settings. With no terminal it asks nothing and grants nothing.
    It exits with 1 if verify is red in the sandbox, or differs from the run by hand.
    """
    project = find_project(Path.cwd().resolve(), checked_commands(list(verify)))
    _offer_needs(project)
    trial = _first_that_works(project)
    _write_file(project, trial.commands if trial else [])
    if not trial:
        command.say(f"No test command was found. Set verify in {project.file}, and run `dispatch init` again.")
        sys.exit(1)

    if by_hand is None:
        by_hand = _agrees(f"Also run {_quoted(trial.commands)} in your checkout, with no sandbox, to compare?")
    reference = trials.by_hand(project, trial.commands) if by_hand else None
    if reference:
        command.say(f"By hand: {_summary(reference)}.")
    while _offer_to_close_gaps(project, trial, reference):
        trial = _try(project, trial.commands)
    sys.exit(0 if _conclude(trial, reference) else 1)


def _agrees(question: str) -> bool:
    return can_ask() and click.confirm(command.printable(question), default=False, err=True)


def _offer_needs(project: Project) -> None:
    needs = ungranted_needs(project.folder)
    if not (listed := to_builtins(needs)):
        return
    command.say(f"{project.file} asks that workers and tests get more than the sandbox gives them:")
    for key, values in listed.items():
        for value in values if isinstance(values, list) else [values]:
            command.say(f"  {key}: {command.exact_line(value, 4096)}")
    if _agrees("Grant all of that, for this project?"):
        grant_needs(project.folder, needs)
        command.say("Granted, in your own config.")
    else:
        command.say("Nothing was granted. To grant it, run `dispatch init` on a terminal and say yes.")


def _first_that_works(project: Project) -> Trial | None:
    """The trial of the first candidate that tests something, or else that of the likeliest."""
    tried = []
    for commands in project.candidates:
        tried.append(_try(project, commands))
        if tried[-1].tests_something:
            return tried[-1]
        if commands != project.candidates[-1]:
            command.say(f"  So the next likely command is tried. To see why: dispatch log {tried[-1].record.id}")
    return tried[0] if tried else None


def _try(project: Project, commands: list[str]) -> Trial:
    def follow(record: Record) -> Record:
        return command.follow(record, quiet=not sys.stderr.isatty())

    trial = trials.in_sandbox(project, commands, follow)
    command.say(f"In the sandbox, {_quoted(commands)} {_summary(trial.run)}.")
    return trial


def _write_file(project: Project, verify: list[str]) -> None:
    if not project.file.exists():
        write_project_file(project, verify)
        command.say(f"Wrote {project.file}. Commit it, so that CI and others use the same checks.")
    elif verify and "verify" not in load_settings(project.folder).folders:
        command.say(f"{project.file} sets no verify. To fix the command, put this at its top: {verify_line(verify)}")


def _offer_to_close_gaps(project: Project, trial: Trial, reference: CheckRun | None) -> bool:
    """Name each difference and its likely causes. Returns whether the user closed any gap."""
    found = differences(trial.run, reference) if reference else []
    for line in found[:_MOST_DIFFERENCES]:
        command.say(f"  {command.exact_line(line, 300)}")
    if found[_MOST_DIFFERENCES:]:
        command.say(f"  and {len(found) - _MOST_DIFFERENCES} more")
    has_closed_one = False
    for gap in likely_gaps(project, trial, reference):
        command.say(f"The tests may need the {gap.kind} {command.exact_line(gap.name, 4096)}. If so, {gap.remedy}.")
        if _agrees("Do that now? Workers then get it too."):
            gap.close(project)
            has_closed_one = True
    return has_closed_one


def _conclude(trial: Trial, reference: CheckRun | None) -> bool:
    """Say how the set-up stands, and return whether it is proven."""
    is_different = bool(reference and differences(trial.run, reference))
    if trial.run.is_green and not is_different:
        if reference:
            command.say("Verify works in the sandbox, and matches the run by hand.")
        else:
            command.say("Verify works in the sandbox. To compare it with a run outside: dispatch init --by-hand")
        command.say('next: dispatch "YOUR TASK"')
        return True
    if not trial.run.is_green:
        for line in last_lines(trial.run.verify.tail or "", 8).splitlines():
            command.say(f"  | {line}")
    for warning in trial.record.warnings:
        command.say(f"warning: {warning}")
    if is_different:
        command.say("The sandbox differs from your checkout, so verdicts may differ from what you see by hand.")
    elif reference:
        command.say("Verify fails by hand in the same way, so the sandbox is not the cause.")
    else:
        command.say("Verify fails in the sandbox. `dispatch init --by-hand` shows whether it also fails outside.")
    command.say(f"next: dispatch log {trial.record.id}")
    return False


def _quoted(commands: list[str]) -> str:
    return " and ".join(f"`{command.exact_line(line, 4096)}`" for line in commands)


def _summary(run: CheckRun) -> str:
    status = {"passed": "passed", "failed": "failed"}.get(run.verify.status or "", "could not run")
    if not run.runners:
        return status
    counts = run.counts
    return (
        f"{status} ({command.counted(counts.ran or 0, 'test')} ran, {counts.failed} failed, {counts.skipped} skipped)"
    )
