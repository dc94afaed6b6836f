"""Trying a project's checks on its past commits, and on mixtures of them."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dispatch_core.operations import reading
from dispatch_core.operations.starting import start
from dispatch_core.operations.task import Task, resolved_verify
from dispatch_core.sessions.record import OWN_FILES, Record
from dispatch_core.sessions.retention import Removal
from dispatch_core.support.errors import DispatchError, StillRunning
from dispatch_core.support.text import last_lines, one_line
from dispatch_core.toolchain.reports import TestStatus
from dispatch_core.workspaces.repository import Repository

if TYPE_CHECKING:
    from dispatch_core.checks.edits import CheckRules, EditedChecks
    from dispatch_core.evidence.syntax.interface import Definition
    from dispatch_core.evidence.trees import Change

_POLL = 0.1


class SuiteResult(Struct):
    checks: dict[str, TestStatus] = {}  # each test, and each command that names no tests
    files: dict[str, str] = {}  # the file of each test that has one
    problem: str | None = None  # the first thing that went wrong, in one line


class Suite:
    """The verify commands of a task, for use on any commit of its repository."""

    def __init__(self, task: Task) -> None:
        if not (repository := Repository.find(task.folder)):
            raise DispatchError(f"{task.folder} is not in a git repository, so it has no commits. Run this in one.")
        self.repository = repository
        self._verify = resolved_verify(task)
        if not self._verify.lines:
            raise DispatchError("There is no command to verify with. Pass --verify CMD, or run `dispatch init`.")
        self.task = replace(task, verify=self._verify.lines, cwd=str(repository.root / self._verify.folder))

    def run(
        self, commit: str, seconds: float | None = None, meanwhile: Callable[[], object] = lambda: None
    ) -> SuiteResult:
        """Run every command on a commit, in a sealed session that is then removed.

        `seconds` replaces the time limit. `meanwhile` is called ten times a second, and may raise to stop the session.
        """
        from dispatch_core.engine import housekeeping
        from dispatch_core.operations import steering

        task = replace(self.task, worker=None, prompt="Run the checks", base=commit, sealed=True, read_only=True)
        task = replace(task, start=None, expect=None, apply=False, allow_old_failures=True)
        task = replace(task, verify_timeout=seconds or task.verify_timeout)
        record = start(task, verifies=OWN_FILES)
        try:
            while not record.outcome:
                meanwhile()
                with suppress(StillRunning):
                    record = reading.wait(record.id, _POLL)
            return _result_of(record)
        finally:
            if not record.outcome:
                steering.kill(record.id)
            housekeeping.carry_out(Removal("session", record.id, "read"))

    def is_check(self, path: str) -> bool:
        """Say whether a path is a test, a helper of the tests, or a part of their harness."""
        return self._checks_at_head.is_test(path) or self._checks_at_head.is_harness(path)

    def changes_tests(self, base: str, commit: str) -> bool:
        """Say whether a change adds or edits tests, be they in files of their own or among the code."""
        change = self._change(base, commit)
        return any(map(change.is_test, change.changed_checks)) or bool(change.written_tests)

    def with_checks(self, code: str, checks: str) -> str:
        """Make a commit that has the code of the commit `code`, and the checks of the commit `checks`."""
        from dispatch_core.checks.edits import EditedChecks

        mixed = self.repository.commit(f"{self._change(code, checks).base_code}^{{tree}}", checks)
        # A manifest is code, unless its settings for the checks differ.
        edited = EditedChecks(self.repository, self._rules, checks, mixed)
        edits, _ = edited.find()
        return self.repository.commit(edited.undone(edits), checks) if edits else mixed

    def needed_by_tests(self, base: str, commit: str) -> "list[Definition]":
        """List the names and signatures that the tests of a change use, and that its base lacks."""
        found = self._change(base, commit).syntax.needed_by_tests()
        functions = {definition.name for definition in found if definition.signature}
        others = {definition.name for definition in found} - functions
        if others:
            options = ("-hoIwF", "--no-color", "--no-line-number", "--no-column", "-f", "-")
            asked = self.repository.git.start("grep", *options, base, stdin="\n".join(others).encode())
            others -= set(asked.finish()[1].decode(errors="replace").split())
        return [definition for definition in found if definition.signature or definition.name in others]

    def source_endings(self) -> tuple[str, ...]:
        """Return the endings of the names of source files, in the project's languages."""
        return tuple(ending for toolchain in self._checks_at_head.toolchains for ending in toolchain.about.sources)

    def dependency_folders(self) -> list[Path]:
        """List the folders of installed packages that a sealed session can read: the checkout's, and those on PATH."""
        from dispatch_core.workspaces.dependencies import ask_ignored
        from dispatch_core.workspaces.tool_files import holds_dependencies

        ignored = [self.repository.root / entry for entry in ask_ignored(self.repository).items()]
        on_path = [Path(entry).parent for entry in os.get_exec_path() if os.path.isabs(entry)]
        return list(dict.fromkeys(path.resolve() for path in (*ignored, *on_path) if holds_dependencies(path)))

    @cached_property
    def _rules(self) -> "CheckRules":
        from dispatch_core.checks.edits import CheckRules

        return CheckRules(self.repository.root, self._verify.lines, self._verify.folder)

    @cached_property
    def _checks_at_head(self) -> "EditedChecks":
        from dispatch_core.checks.edits import EditedChecks

        head = self.repository.commit_named(self.task.base or "HEAD")
        return EditedChecks(self.repository, self._rules, head, head)

    def _change(self, base: str, commit: str) -> "Change":
        from dispatch_core.evidence.trees import Change

        return Change(self.repository, self._rules, base, commit, "")


def _result_of(record: Record) -> SuiteResult:
    from dispatch_core.engine.verdict.judge import CHECKS_FILE
    from dispatch_core.evidence.runs import CheckRun

    if record.outcome in ("killed", "lost"):
        raise DispatchError(f"The session that ran the checks was {record.outcome}. Try again.")
    stored = reading.session_folder(record.id) / CHECKS_FILE
    if not stored.exists():  # no workspace could be made, or `setup` failed
        return SuiteResult(problem=one_line(last_lines(record.error.message if record.error else "", 2), 200))
    run = msgspec.json.decode(stored.read_bytes(), type=CheckRun)
    result = SuiteResult(
        checks={name: test.status for name, test in run.tests.items()},
        files={name: test.file for name, test in run.tests.items() if test.file},
    )
    for command in run.commands:
        if not command.runners:
            result.checks[command.command] = "passed" if command.status == "passed" else "failed"
    if run.failed:
        result.problem = one_line(f"{run.failed[0].name}: {last_lines(run.failed[0].message, 1)}", 200)
    elif not run.is_green:
        result.problem = one_line(last_lines(run.red_commands[0].tail, 1), 200)
    return result
