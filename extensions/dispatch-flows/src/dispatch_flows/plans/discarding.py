"""Dropping a plan's work. An account of its latest run stays, so that it reads as discarded."""

import shutil
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.plans.reporting.status import PlanStatus
from dispatch_flows.plans.reporting.text import next_command
from dispatch_flows.plans.state.commits import Commits
from dispatch_flows.plans.state.sessions import release_sessions
from dispatch_flows.plans.store.journal import DamagedJournal, PlanJournal, busy_cluster, journals
from dispatch_flows.plans.stored_job import StoredPlan
from dispatch_flows.running.control import BY_THE_USER, Control
from dispatch_flows.running.verdict import Verdict

IN_USE = "That plan is being run. End it with `dispatch plan stop` first."
_ACCOUNTS_KEPT = 100


def discard(job: StoredPlan, repository: api.Repository | None = None) -> bool:
    """Drop its progress, commits and workspaces, and say if it had any. The checkout stays as it is."""
    journal = job.journal
    try:
        had_progress = journal.read_header() is not None
    except DamagedJournal:  # this is the remedy for that
        had_progress = True
    if not job.exists() or journal.is_discarded():
        return False
    if not repository and (root := Path(job.state().repository)).is_dir():
        repository = api.Repository.find(root)
    verdict = status = None
    with suppress(api.DispatchError):  # what is damaged leaves nothing to show
        verdict, status = job.verdict(), job.status()
    with job.folder.held(IN_USE):
        if busy_cluster(journal.read_attempts()):
            raise api.DispatchError("That plan has tasks on a cluster. End them with `dispatch plan stop` first.")
        records = job.sessions()
        Control().kill([record.id for record in records if not record.outcome], BY_THE_USER)
        release_sessions(record.id for record in records if not record.applied)
        if repository:
            Commits(repository, job.plan_id).drop()
        if verdict and status:
            _keep_only_the_account(job, verdict, status)
        else:
            journal.erase()
    _prune_accounts()
    return had_progress


def _keep_only_the_account(job: StoredPlan, verdict: Verdict, status: PlanStatus) -> None:
    status.state, status.discarded, status.file_changed, status.approvals = "discarded", True, False, []
    for task in status.having("running"):  # an orphan of a dead run, which has just been stopped
        task.state, task.outcome, task.step = "failed", "killed", None
    for task in status.having("needs_input", "needs_approval"):
        task.state, task.reason = "blocked", "The plan was discarded while it waited for you."
    if status.result:
        status.result.discarded = not status.result.applied
    verdict = replace(verdict, discarded=True, next=next_command(status))
    job.store(replace(job.state(), verdict=msgspec.to_builtins(verdict)))
    api.write_atomically(job.journal.last_status_file, msgspec.json.encode(status))
    job.journal.erase(job.journal.last_status_file, job.folder.path / job.state_file)


def _prune_accounts() -> None:
    with suppress(OSError):  # another discard is at it
        discarded = sorted(filter(PlanJournal.is_discarded, journals()), key=PlanJournal.saved_at, reverse=True)
        for journal in discarded[_ACCOUNTS_KEPT:]:
            if not journal.folder.is_running():
                shutil.rmtree(journal.folder.path)
