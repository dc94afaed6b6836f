"""Giving the worker a message, and taking what it answers into the session."""

import time
from importlib import import_module

from dispatch_core.backends.events import Notice
from dispatch_core.engine.commands.runner import CommandRunner
from dispatch_core.engine.endings import Ending, StopRequests
from dispatch_core.engine.held import HeldSession
from dispatch_core.engine.progress import Progress
from dispatch_core.engine.work import ignored_files, in_place
from dispatch_core.engine.work.commit_message import recent_subjects, split_answer, take_block
from dispatch_core.engine.work.hazards import note_keys
from dispatch_core.engine.worker import brief, project_settings
from dispatch_core.engine.worker.guards import Guards
from dispatch_core.engine.worker.launching import Plan, plan_turn, sign_in_advice
from dispatch_core.engine.worker.renewal import plan_with_live_token, plan_with_new_token
from dispatch_core.engine.worker.turn import Totals, WorkerResult, WorkerTurn
from dispatch_core.sessions.mailbox import Mailbox
from dispatch_core.sessions.record import Usage
from dispatch_core.sessions.transcript import TurnStarted
from dispatch_core.support.text import clip

_STORED_PROMPT = 100_000
_TOKEN_LASTED_SECONDS = 1800  # a new token that is refused after this long has merely expired
_AFTER_A_NEW_TOKEN = "You were cut off while your sign-in was renewed. Go on from where you stopped, with this:\n\n"


class Conversation:
    """The supervisor's side of the talk with one session's worker. `runner` is told the secrets to keep out of logs."""

    def __init__(
        self, held: HeldSession, runner: CommandRunner, guards: Guards, stop: StopRequests, progress: Progress,
        mailbox: Mailbox,
    ) -> None:  # fmt: skip
        self.note: str | None = None  # what the worker last offered for the project's notes
        self._held = held
        self._runner = runner
        self._shell = runner.shell
        self._guards = guards
        self._stop = stop
        self._progress = progress
        self._mailbox = mailbox

    def take_turn(self, message: str | None, is_repair: bool) -> Ending | None:
        """Run the worker on a message, or on the task if there is none. Returns None if it left a result to judge."""
        with in_place.watching_saves(self._held), ignored_files.guarding_ignored(self._held, self._shell):
            return self._run_worker(self._plan(message, is_repair))

    def _plan(self, message: str | None, is_repair: bool) -> Plan:
        """Ask the backend how to start this turn, and announce the turn."""
        session, spec, record = self._held.session, self._held.spec, self._held.record
        folder, conversation = self._shell.folder, self._held.meta.conversation
        task = session.read_text("prompt.txt")
        context = session.read_text("context.txt") if spec.has_context else ""
        verify_lines = list(map(folder.relocated, spec.verify.lines))
        subjects = recent_subjects(spec.repository) if spec.repository and not spec.read_only else []
        opening = brief.opening(spec, folder.path, task, context, verify_lines, subjects)
        interactive = record.state == "attached"
        if interactive:
            prompt = told = ""
        elif not message:
            prompt, told = opening, task
        elif conversation:
            prompt = told = message
        else:
            prompt, told = brief.restart(opening, message), message
        plan = plan_with_live_token(lambda: self._ask_backend(prompt, interactive))
        self._progress.tell(TurnStarted(record.turns, clip(told, _STORED_PROMPT), is_repair))
        self._progress.publish()
        return plan

    def _ask_backend(self, prompt: str, interactive: bool = False) -> Plan:
        """A conversation that goes on has had the attachments of its earlier messages."""
        held, conversation = self._held, self._held.meta.conversation
        attached = [file for file in held.spec.attachments if file.turn == held.record.turns or not conversation]
        root = self._shell.folder.path
        return plan_turn(held.spec, held.session, root, prompt, conversation, interactive, attached if prompt else ())

    def _run_worker(self, plan: Plan) -> Ending | None:
        session, record = self._held.session, self._held.record
        record.warn(*plan.launch.warnings)
        if plan.network.is_open:
            record.sandbox.not_held = list(dict.fromkeys([*(record.sandbox.not_held or []), "network", "loopback"]))
        result = self._start_worker(plan, is_restart=False)
        if _is_token_refused(result):
            result = self._go_on_with_a_new_token(plan, result)

        if result.ending and result.ending.error:
            record.warn(project_settings.failure_advice(plan.turn, plan.withheld, result.ending.error.message))
        record.answer = result.answer
        if result.answer and not self._held.spec.read_only:
            answer, self.note = take_block(result.answer, "note")
            record.answer, message = split_answer(answer)
            record.commit_message = message or record.commit_message
        record.warn(*result.warnings)
        if result.stderr:
            session.write_text("stderr.log", result.stderr)
        return result.ending

    def _start_worker(self, plan: Plan, is_restart: bool) -> WorkerResult:
        meta, record = self._held.meta, self._held.record
        if not plan.turn.resume:
            meta.conversation_usage = Usage()
        before = Totals(record.steps, meta.usage, meta.conversation_usage, record.model)
        if is_restart:
            before.usage = record.usage
            before.conversation_usage = meta.conversation_usage.plus(record.usage.minus(meta.usage))
        turn = WorkerTurn(
            plan, self._shell, self._guards, self._stop, self._progress, before, self._note_start, self._mailbox
        )
        # It may put one in a file, where it stays after the token has been replaced.
        self._runner.secrets = list({*self._runner.secrets, *turn.secrets})
        note_keys(self._held, turn.secrets)
        return turn.perform(may_edit=not self._held.spec.read_only, meanwhile=self._load_verdict)

    def _load_verdict(self) -> None:
        """Use the wait for the worker to import what will judge its work."""
        if self._held.spec.verify.lines:
            import_module("dispatch_core.engine.verdict.judge")

    def _go_on_with_a_new_token(self, plan: Plan, result: WorkerResult) -> WorkerResult:
        """Resume a worker whose token was refused: once, unless the new token too lasts until it expires."""
        held, prompt = self._held, _AFTER_A_NEW_TOKEN + plan.turn.prompt

        def make_plan() -> Plan:
            return self._ask_backend(prompt)

        while _is_token_refused(result) and (renewed := plan_with_new_token(plan, make_plan)):
            self._progress.tell(Notice("The worker's token was refused, so it goes on with a new one."))
            plan, began = renewed, time.monotonic()
            result = self._start_worker(plan, is_restart=True)
            if time.monotonic() - began < _TOKEN_LASTED_SECONDS:
                break
        if _is_token_refused(result):
            held.record.warn(sign_in_advice(plan))
        return result

    def _note_start(self, conversation: str | None, model: str | None) -> None:
        """Save the conversation's id as soon as it is known, so that a resume works after any crash."""
        held = self._held
        held.record.model = model or held.record.model
        if conversation and conversation != held.meta.conversation:
            held.meta.conversation = conversation
            held.session.write_meta(held.meta)


def _is_token_refused(result: WorkerResult) -> bool:
    return bool(result.ending and result.ending.error and result.ending.error.kind == "auth")
