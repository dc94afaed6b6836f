"""A cluster machine's side: a task runs through the same engine, with this machine's settings and logins."""

import socket
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from dispatch_core import api
from dispatch_flows.plans.assignment import Assignment
from dispatch_flows.plans.cluster.messages import RemoteResult, RemoteTask, Report, pack, topic, unpack
from dispatch_flows.plans.cluster.watchdog import ending_with_this_process
from dispatch_flows.plans.state.sessions import release_sessions
from dispatch_flows.running.control import Control
from dispatch_flows.running.verdict import Verdict
from dispatch_flows.steps.workers import able_to_start

_POLL = 0.25


def carry_out(remote_task: RemoteTask, files: bytes) -> RemoteResult:
    """Run a task on this machine, and return its verdict and commit. `files` is the bundle of the task's root."""
    repository = _checkout(remote_task, files)
    with ending_with_this_process() as tags:
        control = Control(tags=tags)
        try:
            verdict = _supervised(
                _for_this_machine(remote_task.assignment, repository.root), remote_task.token, control
            )
        except api.DispatchError as error:
            reason = api.Error("setup", f"On {socket.gethostname()}: {error}")
            verdict = Verdict.without_session("worker_failed", reason)
    pin = f"received/{remote_task.token}"
    bundle = pack(repository, pin, verdict.commit, verdict.base) if verdict.files and verdict.commit else b""
    repository.unpin(pin)
    release_sessions(step.session for step in control.steps)
    return RemoteResult(_report(control), verdict, bundle)


def _checkout(remote_task: RemoteTask, files: bytes) -> api.Repository:
    """Prepare this machine's checkout. Settings are read from it, so it holds the base and never a worker's edits."""
    root = api.extension_folder("cluster") / remote_task.project
    root.mkdir(parents=True, exist_ok=True)
    repository = api.Repository(root, root / ".git", root / ".git")
    with api.locked(root.parent / ".lock"):
        repository.own_git("init", "--quiet", "--template=")
        if repository.resolve("HEAD") != remote_task.root:
            (repository.git_dir / "index.lock").unlink(missing_ok=True)  # of a machine that died
            unpack(repository, files)
            repository.copy_to_own_git(remote_task.root)
            repository.own_git("checkout", "--quiet", "--force", "--detach", remote_task.root)
        unpack(repository, remote_task.bundle)
    return repository


def _for_this_machine(assignment: Assignment, root: Path) -> Assignment:
    """Move the assignment to this machine's checkout, and keep only the workers that can start here."""
    task = replace(assignment.task, cwd=str(root / str(assignment.task.cwd)))
    if assignment.spec.run:
        return replace(assignment, task=task)
    usable, _ = able_to_start(assignment.spec.worker, task, Control())
    return replace(assignment, task=task, spec=replace(assignment.spec, worker=usable))


def _supervised(assignment: Assignment, token: str, control: Control) -> Verdict:
    """Run the assignment, while sending reports out and heeding a request to stop."""
    from distributed import get_client

    client: Any = get_client()
    last = None

    def heed_stop_request() -> None:
        if stop := client.get_metadata(topic(token, "stop"), default=None):
            control.cancel(*stop)

    heed_stop_request()
    with ThreadPoolExecutor(1) as thread:
        verdict = thread.submit(assignment.carry_out, control)
        try:
            while not wait([verdict], _POLL).done:
                if (report := msgspec.json.encode(_report(control)).decode()) != last:
                    last = report
                    client.set_metadata(topic(token, "report"), report)
                heed_stop_request()
        except BaseException:
            control.cancel(message="The cluster's scheduler is gone.")
            raise
        return verdict.result()


def _report(control: Control) -> Report:
    steps = control.steps
    session, worker = (steps[-1].session, steps[-1].worker) if steps else (None, None)
    return Report(socket.gethostname(), session, worker, {step.session: step.usage for step in steps})
