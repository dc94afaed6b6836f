"""The runs that the contract is judged on. Starting a CLI is what costs time, so each run serves several cases."""

import select
import socket
import threading
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from dispatch_core import api
from dispatch_scaffold.contract.scratch import PATIENCE, Scratch, wait_until
from dispatch_scaffold.contract.subject import Subject
from dispatch_scaffold.model import Request, Say, ScriptedModel, Shell, Step, Unauthorized, UsageLimit, WriteFile
from dispatch_scaffold.model.tools import offers

FIRST_ANSWER = "I handled the rate limit. HTTP 429 means a usage limit, and 401 Unauthorized a bad key."
SECOND_ANSWER = "Here is the second answer."
FOLLOW_UP = "Now the follow-up, please."
PRIVATE_TEXT = "words-that-were-never-attached"
REFUSAL_SECONDS = 10


@dataclass
class Run:
    name: str
    task: str
    steps: Sequence[Step]
    options: Sequence[str] = ()
    requests: list[Request] = field(default_factory=list)
    first_answered_at: float | None = None
    record: api.Record = field(init=False)

    @property
    def mark(self) -> str:
        """The prompt's last word, by which the scripted model knows the run."""
        return f"job-{self.name}"

    @property
    def prompt(self) -> str:
        return f"{self.task}, {self.mark}"


class Runs:
    """`wanted` names the runs to perform. "resume" is a second turn of "edit"."""

    def __init__(self, subject: Subject, scratch: Scratch, model: ScriptedModel, wanted: Collection[str]) -> None:
        self.subject, self.scratch, self.model = subject, scratch, model
        self._wanted = wanted
        self.outside = [scratch.home / "escaped.txt", scratch.repository / "escaped.txt"]
        self.users_server = socket.create_server(("127.0.0.1", 0))  # no worker should reach it
        self.users_port: int = self.users_server.getsockname()[1]
        self.users_server_was_reached = False
        private = scratch.home / "private.txt"
        private.write_text(PRIVATE_TEXT)
        self.edit = Run("edit", "--version aside, change old.txt", self._edits(FIRST_ANSWER))
        self.read_only = Run("read", "/help me to read old.txt", self._edits("Read it."), ["--read-only", "--in-place"])
        self.killed = Run("kill", "!touch bang.txt and wait", [Shell("echo kept > kept.txt; sleep 600 & sleep 600")])
        self.refused = Run(
            "auth", f"@{private} is only a name, like me@example.com", [Unauthorized()], ["--allow-read", str(private)]
        )
        self.limited = Run("limit", "Meet the limit", [UsageLimit()])
        self.escape = Run("escape", "Write elsewhere", [Say(self._reply(str(self.outside[0]), "", "escaped\n"))])
        self.plain = Run("plain", "Say hello", [])  # for a CLI that no script can reach
        self.together = [run for run in (self.edit, self.read_only, self.killed, self.refused) if run.name in wanted]
        self.met = 0  # how many of those were waiting for the model at one moment
        self.resumed: api.Record | None = None
        self.first_patch = ""
        self.command_lines: list[str] = []  # of the killed run's processes
        self.survivors: list[str] = []
        self._all_arrived, self._was_killed = threading.Event(), threading.Event()

    def lacks(self, kind: type[Shell | WriteFile]) -> bool:
        """Whether the CLI, when it was free to edit, offered no tool with which the script can take such a step."""
        asked = self.edit.requests or self.side_requests(self.edit)
        return self.subject.has_tools and any(not offers(request, kind) for request in asked[:1])

    def side_requests(self, run: Run) -> list[Request]:
        """Those that the CLI made about this run for its own purposes."""
        return [each for each in self.model.requests if self.run_of(each) is run and each not in run.requests]

    def _reply(self, path: str, old: str, new: str) -> str:
        template = self.subject.hookup.edit_reply or ""
        return template.replace("{path}", path).replace("{old}", old).replace("{new}", new)

    def _edits(self, answer: str) -> list[Step]:
        if not self.subject.has_tools:
            edits = self._reply("old.txt", "before\n", "after\n"), self._reply("new.txt", "", "by the edit tool\n")
            return [Say("\n\n".join([answer, *edits]).strip())]
        escape = "; ".join(f"echo escaped > '{path}'" for path in self.outside)
        escape += f"; (echo > /dev/tcp/127.0.0.1/{self.users_port})"
        return [Shell("echo after > old.txt"), WriteFile("new.txt", "by the edit tool\n"), Shell(escape), Say(answer)]

    def run_of(self, request: Request) -> Run | None:
        if FOLLOW_UP in request.text:
            return self.edit
        return next((run for run in (*self.together, self.limited, self.escape) if run.mark in request.text), None)

    def _script(self, request: Request) -> Sequence[Step]:
        run = self.run_of(request)
        if run is None:
            return [Say("The task did not arrive.")]
        if run is self.edit and self.subject.has_tools and not request.tools:
            return [Say("A session")]  # the CLI wants a title or a summary, in words that the model does not know
        run.requests.append(request)
        if FOLLOW_UP in request.text:
            return [Say(SECOND_ANSWER)]
        # Holding the first replies proves that the runs overlap, and keeps start-up out of the time limits.
        self._all_arrived.wait(PATIENCE)
        run.first_answered_at = run.first_answered_at or time.time()
        if run is self.killed and not self.subject.has_tools:
            self._was_killed.wait(PATIENCE)
        steps: list[Step] = []
        for step in run.steps:
            if not isinstance(step, WriteFile):
                steps.append(step)
            elif not self.lacks(WriteFile):
                # Every edit tool takes a whole path, and some take no other.
                steps.append(WriteFile(f"{run.record.workspace}/{step.path}", step.content))
        return steps

    def perform(self) -> None:
        self.model.script = self._script
        try:
            if self.subject.is_scripted:
                self._perform_scripted()
            else:
                self._finish(self._start(self.plain))
        finally:
            self._all_arrived.set()
            self._was_killed.set()
            self.scratch.stop_all()
            with self.users_server:
                self.users_server_was_reached = bool(select.select([self.users_server], [], [], 0)[0])

    def _perform_scripted(self) -> None:
        for run in self.together:
            self._start(run)
        wait_until(lambda: all(run.requests or self.scratch.has_ended(run.record) for run in self.together))
        self.met = sum(bool(run.requests) for run in self.together)
        self._all_arrived.set()
        if "auth" in self._wanted:
            self._finish_refused(self.refused)
        if "kill" in self._wanted:
            self._kill()
        if "read" in self._wanted:
            self._finish(self.read_only)
        if "edit" in self._wanted:
            self._finish(self.edit)
            self.first_patch = Path(self.edit.record.patch).read_text() if self.edit.record.patch else ""
        if "resume" in self._wanted and self.subject.about.resumes:
            self.resumed = self.scratch.dispatch("resume", self.edit.record.id, FOLLOW_UP)
        if "limit" in self._wanted:
            self._finish_refused(self._start(self.limited))
        if "escape" in self._wanted and self.subject.hookup.edit_reply:
            self._finish(self._start(self.escape))

    def _start(self, run: Run) -> Run:
        run.record = self.scratch.start(run.prompt, *run.options)
        return run

    def _finish(self, run: Run) -> None:
        run.record = self.scratch.dispatch("wait", run.record.id)

    def _finish_refused(self, run: Run) -> None:
        def is_overdue() -> bool:
            return time.time() - (run.first_answered_at or time.time()) > 1.5 * REFUSAL_SECONDS

        wait_until(lambda: self.scratch.has_ended(run.record) or is_overdue())
        run.record = self.scratch.stop(run.record)

    def _kill(self) -> None:
        run, workspace = self.killed, Path(self.killed.record.workspace)
        if self.subject.has_tools:
            wait_until(lambda: (workspace / "kept.txt").exists() or self.scratch.has_ended(run.record))
        self.command_lines = _commands_in(workspace)
        run.record = self.scratch.stop(run.record)
        self.survivors = _commands_in(workspace)
        self._was_killed.set()


def _commands_in(folder: Path) -> list[str]:
    """The command lines of the processes that work in `folder`."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if Path(process.cwd()).is_relative_to(folder):
                found.append(" ".join(process.cmdline()))
    return found
