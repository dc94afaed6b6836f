import os
import sys
from pathlib import Path

import click

from dispatch_core import api, command
from dispatch_flows.plans.calls import approve_plan, awaited_approvals
from dispatch_flows.plans.commands.options import id_of, plan_argument
from dispatch_flows.plans.file.reading import plan_as_run
from dispatch_flows.plans.file.snapshot import has_file_changed
from dispatch_flows.plans.job import PlanJob
from dispatch_flows.plans.state.approvals import Approval, work_before

# The vendors' CLIs set these for the commands that they run.
_SET_BY_AGENTS = (
    "AI_AGENT", "CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "COPILOT_CLI", "COPILOT_AGENT_SESSION_ID",
    "CURSOR_AGENT", "GEMINI_CLI", "OPENCODE", "QWEN_CODE",
)  # fmt: skip


@click.command()
@plan_argument
@click.argument("tasks", metavar="[TASK]...", nargs=-1)
@click.option("--diff", "shows_patch", is_flag=True, help="Only show the task, and the patch that it would build on.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first on a terminal.")
@command.background_option
@command.progress_options
@command.json_option
def approve(
    file: Path, tasks: tuple[str, ...], shows_patch: bool, yes: bool, background: bool, progress: bool, quiet: bool,
    as_json: bool,
) -> None:  # fmt: skip
    """Approve a task that waits for you, and let the plan go on.

    \b
    Examples:
      dispatch plan approve plan.toml --diff
      dispatch plan approve plan.toml migrate

    The approval holds for the task as it is written, and for the work that it builds on. Only a person can give it,
    so the command refuses a worker or a host that starts it.
    """
    plan_id = id_of(file)
    approvals = awaited_approvals(plan_id, *tasks)
    if shows_patch:
        _print_patches(plan_id, approvals, as_json)
        return
    if variable := next(filter(os.environ.get, _SET_BY_AGENTS), None):
        raise api.DispatchError(
            f"Only a person can approve, and {variable} shows that an agent started this command. "
            f"Run `dispatch plan approve plan-{plan_id}` in a terminal of your own, or approve in the dashboard."
        )
    if sys.stdin.isatty() and sys.stderr.isatty() and not yes:
        plan = plan_as_run(plan_id)
        for approval in approvals:
            command.say(_described(approval, work_before(plan, approval.task, "--stat", "--stat-count=20")), err=True)
        click.confirm("Approve?", abort=True, err=True)

    if has_file_changed(plan_as_run(plan_id)):
        command.say("warning: Its file has changed. It goes on as it was run; `plan run` takes in the edits.", err=True)
    was_running = PlanJob.of(plan_id).folder.is_running()
    record = approve_plan(plan_id, *(one.task for one in approvals), stamp=[one.stamp for one in approvals])
    if not quiet:
        command.say(f"Approved {command.name_some([one.task for one in approvals])}. The plan goes on.", err=True)
    # Whoever started a run that is still going follows it, and Ctrl-C here must not stop it.
    command.finish(record, background=background or was_running, as_json=as_json, progress=progress, quiet=quiet)


def _print_patches(plan_id: str, approvals: list[Approval], as_json: bool) -> None:
    plan = plan_as_run(plan_id)
    patches = [work_before(plan, approval.task) for approval in approvals]
    if as_json:
        shown = zip(approvals, patches, strict=True)
        command.print_json([{"task": one.task, "action": one.action, "patch": patch} for one, patch in shown])
    else:
        command.say("\n".join(map(_described, approvals, patches)))


def _described(approval: Approval, work: str) -> str:
    before = f"It builds on:\n{work.rstrip()}" if work else "No task before it has changed anything."
    return command.printable(f"{approval.task}: {approval.action}\n\n{before}")
