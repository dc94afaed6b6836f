"""Running a project's verify commands with no worker: in a sandboxed workspace, and as the user would by hand."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec import Struct

from dispatch_core.engine.commands.runner import in_bash, status_of_exit
from dispatch_core.engine.verdict.judge import CHECKS_FILE
from dispatch_core.evidence import recording
from dispatch_core.evidence.runs import CheckRun, CommandResult
from dispatch_core.onboarding.project import Project
from dispatch_core.operations.reading import session_folder
from dispatch_core.operations.starting import start
from dispatch_core.operations.task import Task
from dispatch_core.sessions.record import OWN_FILES, Record
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import read_tail
from dispatch_core.toolchain.reports import TestRun
from dispatch_core.workspaces import variables
from dispatch_core.workspaces.relocation import Relocation
from dispatch_core.workspaces.tree_files import toolchains_at

Follow = Callable[[Record], Record]  # waits for a session that has started, and returns its verdict


class Trial(Struct):
    """One run of some verify commands in a sandboxed workspace."""

    commands: list[str]
    record: Record
    run: CheckRun

    @property
    def tests_something(self) -> bool:
        return self.run.is_green or bool(self.run.passed)


def in_sandbox(project: Project, commands: list[str], follow: Follow) -> Trial:
    task = Task(None, "Try the project's set-up", commands, cwd=project.folder, read_only=True)
    record = follow(start(task, verifies=OWN_FILES))
    if record.outcome == "killed":
        raise KeyboardInterrupt
    stored = session_folder(record.id) / CHECKS_FILE
    if not stored.exists():
        reason = record.error.message if record.error else f"It ended as {record.outcome}."
        raise DispatchError(f"Verify could not be tried. {reason}\n`dispatch log {record.id}` has the output.")
    return Trial(commands, record, msgspec.json.decode(stored.read_bytes(), type=CheckRun))


def by_hand(project: Project, commands: list[str]) -> CheckRun:
    """Run the commands in the user's own folder, with all their variables and no sandbox."""
    root, results = project.repository.root, []
    toolchains = toolchains_at(root, project.repository.own_git)
    # As in a workspace, the project's own tools come first, whether or not the user has activated them.
    env = variables.with_toolchains(dict(os.environ), project.folder, toolchains, Relocation(root, root), [])
    for line in commands:
        with TemporaryDirectory(prefix="dispatch-") as scratch:
            output, reports_folder = Path(scratch, "output"), Path(scratch, "reports")
            reports_folder.mkdir()
            run = TestRun(command=line, root=root, directory=project.folder, env=env, folder=reports_folder)
            prepared = recording.prepare(toolchains, run)
            with output.open("wb") as file:
                done = subprocess.run(
                    in_bash(line), env=prepared, cwd=project.folder, stdin=subprocess.DEVNULL, stdout=file, stderr=file
                )
            reports = recording.read(toolchains, run, output)
            tests = [test for report in reports for test in report.tests]
            status, runners = status_of_exit(done.returncode), [report.runner for report in reports]
            results.append(CommandResult(line, status, read_tail(output, 6000), runners, tests))
    return CheckRun(results)
