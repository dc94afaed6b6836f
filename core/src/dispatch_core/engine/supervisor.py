"""The detached process that owns a running session, and the path from its task to its verdict.

What is needed only after the worker is imported then, so that the worker starts sooner.
"""

import os
import time
from contextlib import ExitStack, closing, suppress
from copy import copy
from typing import TYPE_CHECKING

from dispatch_core.backends.registry import backend_names, load_backend
from dispatch_core.engine import turns
from dispatch_core.engine.commands.runner import CommandRunner
from dispatch_core.engine.commands.shell import Shell
from dispatch_core.engine.endings import Ending, Interrupted, StopRequests
from dispatch_core.engine.held import HeldSession
from dispatch_core.engine.preparation import prepare
from dispatch_core.engine.progress import Progress
from dispatch_core.engine.verdict import hints
from dispatch_core.engine.verdict.early_base import EarlyBase
from dispatch_core.engine.work import commits
from dispatch_core.engine.work.delivered import keep_applied, keep_sent
from dispatch_core.engine.work.offered_note import offered_note
from dispatch_core.engine.work.retiring import refresh_after_apply, retire_workspace
from dispatch_core.engine.worker import brief
from dispatch_core.engine.worker.conversation import Conversation
from dispatch_core.engine.worker.guards import Guards
from dispatch_core.sandbox.temporary import temporary_folder
from dispatch_core.sessions import history
from dispatch_core.sessions.mailbox import Mailbox
from dispatch_core.sessions.record import Error, Verify
from dispatch_core.sessions.store import Session
from dispatch_core.support.errors import DispatchError
from dispatch_core.system import locks
from dispatch_core.toolchain.registry import BrokenToolchain
from dispatch_core.workspaces.ignored_secrets import TooManyToHide

if TYPE_CHECKING:
    import sqlite3

    from dispatch_core.engine.verdict.judge import Judgement

_CORRECTED = Error("user", "A correction came before this turn was verified.")
_NOT_TOLD = "It ended before the worker got your correction, which goes with the next `dispatch resume`."


def stand_by() -> None:
    """Load the backends while the caller is still busy. The sandbox will ask each where its logins are."""
    for name in backend_names():
        with suppress(DispatchError):
            load_backend(name)


def supervise(session_id: str, lock: int) -> None:
    """Take a session to its verdict. If anything unexpected goes wrong the process ends, and the session is lost."""
    held = HeldSession(Session(session_id))
    supervisor = Supervisor(held)
    supervisor.run()
    locks.release(lock)
    with suppress(DispatchError, OSError):
        from dispatch_core.engine.housekeeping import tidy_up

        supervisor.close()
        tidy_up(held.spec.repository)


def rescue(session_id: str, lock: int) -> None:
    """Run by the keeper when the supervisor has died. If that was after its verdict, the session may be another's."""
    from dispatch_core.engine.recovery import rescue_at_once

    if locks.take(lock):
        with suppress(DispatchError, OSError):  # left for the next reader
            rescue_at_once(Session(session_id))


class Supervisor:
    """Calls each step with what it needs, and writes its result into the session."""

    def __init__(self, held: HeldSession) -> None:
        session, spec, record = held.session, held.spec, held.record
        self._held = held
        self._opened = ExitStack()
        self._merging = self._opened.enter_context(ExitStack())  # holds its turn to merge, from verify to apply
        self._stop = StopRequests(session.stop_request)
        self._progress = self._opened.enter_context(closing(Progress(session, record)))
        self._shell = Shell(spec, session.id, held.folder, temporary_folder(session.id, "main"))
        self._runner = CommandRunner(
            self._shell, session.folder, spec.limits.verify_timeout, self._progress, self._stop.check
        )
        self._early_base = EarlyBase(spec, self._runner, self._stop)
        self._guards = Guards(spec.present_limits, record.steps, record.usage)
        self._history: sqlite3.Connection | None = None
        self._mailbox = Mailbox(session)
        self._conversation = Conversation(held, self._runner, self._guards, self._stop, self._progress, self._mailbox)
        self._is_repair = False  # whether the present turn is one that nobody asked for
        self._turn_began = time.time()

    def run(self) -> None:
        held, record = self._held, self._held.record
        before = copy(record)
        record.pid, record.sent_to = os.getpid(), None
        self._progress.publish()
        try:
            ending = self._take_turns()
        except Interrupted as interruption:
            ending = interruption.ending
        except (BrokenToolchain, TooManyToHide) as error:
            ending = Ending("worker_failed", Error("setup", str(error)))
        finally:
            self._early_base.close()
        if not self._mailbox.close():
            record.warn(_NOT_TOLD)
        ending = keep_applied(held, ending)
        keep_sent(held, before)
        apply_error = self._check_before_apply(ending)
        self._end_turn(ending)
        turns.conclude(held, ending)
        record.offered_note = offered_note(held.meta, record.rejection, self._conversation.note)
        with suppress(TooManyToHide):  # which has ended the turn
            record.warn(*hints.sandbox_warnings(held.session, held.spec, record, self._shell.policy))
        if held.spec.apply and record.succeeded and record.has_unapplied_work:
            record.apply_error = apply_error or self._apply()
        self._merging.close()
        if record.verifies:
            from dispatch_core.engine.verdict.merged import note_verified

            note_verified(held)
            retire_workspace(held)
        held.save()

    def close(self) -> None:
        self._opened.close()

    def _check_before_apply(self, ending: Ending) -> str | None:
        """Verify the merged result if `--apply` is about to act on files that have moved on. Returns any obstacle."""
        if not (self._held.spec.apply and ending.outcome in ("passed", "unproven")) or self._held.record.applied:
            return None
        from dispatch_core.engine.verdict.merged import turn_to_merge, verify_merge

        try:
            self._merging.enter_context(turn_to_merge(self._held, self._stop))
            verify_merge(self._held, self._runner)
        except DispatchError as error:
            return str(error)
        except Interrupted:
            return "It was stopped while the merged result was being verified."
        return None

    def _apply(self) -> str | None:
        """Apply the work, and return the reason if that fails."""
        from dispatch_core.engine.work.applying import apply_work

        if self._held.record.awaits_review:
            return "No reviewer has approved it yet."
        try:
            apply_work(self._held, unattended=True)
        except DispatchError as error:
            return str(error)
        return None

    def _take_turns(self) -> Ending:
        """Take turns until no correction waits, and the work needs no repair or no retry is left."""
        held, record = self._held, self._held.record
        retries = held.spec.limits.retries if held.spec.backend and record.state != "attached" else 0
        refresh_after_apply(held)
        prepare(held, self._runner, meanwhile=self._warm_up)
        message = self._first_message()
        while True:
            self._early_base.plan(held.meta.base)
            ending, repair = self._work(message), None
            if ending and ending.outcome != "needs_input":  # a correction may answer a question
                return ending
            over_budget = self._guards.over_budget(record.steps, record.usage)
            if not (ending or over_budget) and self._mailbox.waiting():
                ending = Ending("killed", _CORRECTED)  # verify would only keep the correction waiting
            elif not ending:
                judgement = self._judge(can_repair=bool(retries) and not over_budget)
                ending = Ending(judgement.outcome, judgement.error, judgement.own_failures)
                repair = judgement.repair if retries else None
            if not repair and self._mailbox.close():
                return ending
            if over_budget:
                return over_budget
            corrections = self._mailbox.take_all()
            self._is_repair = not corrections
            if corrections:
                message = "\n\n".join(filter(None, (repair, brief.corrections(corrections))))
            else:
                message, retries = repair, retries - 1
            self._end_turn(ending)
            record.turns += 1
            record.state, record.verify, record.evidence, record.flagged = "running", Verify(), None, []
            prepare(held, self._runner, meanwhile=self._warm_up)

    def _warm_up(self) -> None:
        """Open the history and work out the sandbox's policy, while git checks out."""
        with suppress(DispatchError, OSError):
            self._history = self._opened.enter_context(history.database())  # closing it waits for the disk
        self._shell.policy  # noqa: B018

    def _first_message(self) -> str | None:
        """What a resume says to the worker. None on a session's first turn, which gets the task itself."""
        session, meta = self._held.session, self._held.meta
        if not meta.turns or self._held.record.state == "attached":
            return None
        message = brief.follow_up(
            session.read_text("message.txt"), session.read_text("background.txt"), meta.rewound_to
        )
        meta.rewound_to = None
        return message

    def _work(self, message: str | None) -> Ending | None:
        """Run the worker, and save what it did however it ended. Returns None if there is a result to judge."""
        held, record = self._held, self._held.record
        self._turn_began = time.time()
        if (stop := self._stop.check()) or not (held.spec.backend or held.spec.commands):
            commits.capture(held)
            return stop
        may_reach_checkout = held.workspace and not held.spec.enforcer
        checkout_before = held.repository.visible_tree() if may_reach_checkout else None
        try:
            if held.spec.commands:
                from dispatch_core.engine.commands.shell_step import run_shell_step

                ending = run_shell_step(held.spec, record, self._runner)
            else:
                ending = self._conversation.take_turn(message, self._is_repair)
        except (DispatchError, FileNotFoundError, PermissionError) as error:
            ending = Ending("worker_failed", Error("crash", f"The worker could not start. {error}"))

        commits.capture(held)
        if held.meta.uncaptured:
            return ending or Ending("worker_failed", Error("crash", held.meta.uncaptured))
        commits.keep_side_work(held)
        if checkout_before:
            record.warn(hints.escaped_writes(held.repository, checkout_before))
        return ending

    def _judge(self, can_repair: bool) -> "Judgement":
        from dispatch_core.engine.verdict.judge import Work, judge

        held, record = self._held, self._held.record
        task = held.session.read_text("prompt.txt")
        work = Work(held.meta.base, held.meta.commit, record.files, turns.earlier_failures(held.meta), task)
        judgement = judge(held.spec, work, self._runner, self._early_base, can_repair)
        record.verify, record.evidence, record.flagged = judgement.verify, judgement.evidence, judgement.flagged
        record.warn(*judgement.warnings)
        return judgement

    def _end_turn(self, ending: Ending) -> None:
        turns.end_turn(self._held, ending, self._progress, self._turn_began, self._history)
