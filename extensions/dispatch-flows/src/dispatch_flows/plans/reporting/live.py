"""Following a run on stderr. It reads what `plan status` reads, so it can follow a run in another process."""

import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import click

from dispatch_core import command
from dispatch_flows.plans.file.plan import Plan
from dispatch_flows.plans.file.reading import plan_as_run
from dispatch_flows.plans.file.snapshot import read_snapshot
from dispatch_flows.plans.reporting.estimates import estimates
from dispatch_flows.plans.reporting.status import PlanStatus, TaskStatus, status_of
from dispatch_flows.plans.reporting.text import MARKS, approve_command, event_line, tally
from dispatch_flows.plans.store.journal import PlanJournal

_BAR = 24
_INTERVAL = 0.25


def follow(plan: Plan, is_over: Callable[[float], bool]) -> None:
    """Print a line for each change, with a panel below on a terminal. `is_over` may wait for the seconds given."""
    on_terminal, estimated, journal = sys.stderr.isatty(), estimates(plan), PlanJournal(plan.id)
    seen = {task.name: (task.state, task.session) for task in status_of(plan, estimated=estimated).tasks}
    seen = {name: seen[name] for name in seen if seen[name][0] != "needs_approval"}  # to be announced again
    saved_at = None
    erase, began, pause, over = "", time.monotonic(), 0.05, False
    try:
        while not over:
            over, looked = is_over(pause), time.monotonic()
            with suppress(FileNotFoundError):  # the run saves the plan again whenever an `each` has matched
                modified = journal.snapshot_file.stat().st_mtime_ns
                if modified != saved_at:
                    plan, saved_at = _as_saved(plan, journal), modified
            status = status_of(plan, estimated=estimated)
            changed = [task for task in status.tasks if seen.get(task.name) != (task.state, task.session)]
            seen |= {task.name: (task.state, task.session) for task in changed}
            news = [task for task in changed if _is_news(task, on_terminal)]
            panel = _panel(status, looked - began) if on_terminal else []
            lines = [*(f"{MARKS[task.state]} {event_line(task)}" for task in news), *panel]
            click.echo(erase + "".join(f"{line}\n" for line in lines), nl=False, err=True)
            erase = f"\r\x1b[{len(panel)}A\x1b[J" if panel else ""
            pause = max(_INTERVAL, 5 * (time.monotonic() - looked))  # a huge plan must not starve its run
    finally:
        click.echo(erase, nl=False, err=True)


def _as_saved(plan: Plan, journal: PlanJournal) -> Plan:
    """Return the saved copy of the plan, unless that is still an earlier run's, of another text."""
    saved = read_snapshot(journal)
    return saved if saved and saved.checksum == plan.checksum else plan


def watch(plan_id: str) -> None:
    """Follow another process's run to its end."""
    journal = PlanJournal(plan_id)
    while journal.folder.is_running() and not journal.header_file.exists():
        time.sleep(_INTERVAL)

    def is_over(seconds: float) -> bool:
        time.sleep(seconds)
        return not journal.folder.is_running()

    if journal.folder.is_running():
        follow(plan_as_run(plan_id), is_over)


def _is_news(task: TaskStatus, has_panel: bool) -> bool:
    """Say whether a change gets a line. Becoming ready does not, nor does running if the panel shows it."""
    return bool(task.session or task.error) and not (has_panel and task.state == "running")


def _panel(status: PlanStatus, seconds: float) -> list[str]:
    columns, rows = shutil.get_terminal_size()
    active = status.having("needs_input", "needs_approval") + status.having("running")
    shown = active[: max(1, min(16, rows - 4))]
    width = min(40, max((len(task.name) for task in shown), default=0))
    lines = []
    for task in shown:
        doing = task.step or "starting"
        if task.state == "needs_input":
            doing = f'dispatch resume {task.session} "ANSWER"'
        elif task.state == "needs_approval":
            doing = approve_command(status.id, task.group)
        name, spent = command.clip(task.name, width), command.duration(task.seconds or 0)
        lines.append(f"{MARKS[task.state]} {name:{width}}  {spent:>6}  {command.one_line(f'{task.worker}: {doing}')}")
    if len(active) > len(shown):
        lines.append(f"  and {len(active) - len(shown)} more")
    if status.result and not status.result.outcome:
        lines.append(f"{MARKS['running']} the merged result: {command.one_line(status.result.step or 'starting')}")
    filled = _BAR * len(status.having("passed")) // len(status.tasks)
    lines.append(f"{'█' * filled}{'░' * (_BAR - filled)}  {command.duration(seconds)}  {tally(status)}")
    return [command.clip(line, columns - 2) for line in lines]
