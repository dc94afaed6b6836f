"""The detached process that owns a running session, and the path from its task to its verdict."""

import os
import signal
import time
from contextlib import suppress

from dispatch_core.engine import brief, hints, leftovers
from dispatch_core.engine.commands import Interrupted
from dispatch_core.engine.delivery import deliver, refresh_after_apply
from dispatch_core.engine.guards import Guards
from dispatch_core.engine.housekeeping import tidy_up
from dispatch_core.engine.judge import Judge
from dispatch_core.engine.launching import plan_turn
from dispatch_core.engine.preparation import prepare
from dispatch_core.engine.recovery import rescue_at_once
from dispatch_core.engine.run import Ending, Run
from dispatch_core.engine.worker import WorkerTurn
from dispatch_core.sessions.record import Error, Verify
from dispatch_core.sessions.store import Session
from dispatch_core.sessions.transcript import TurnStarted
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import remove
from dispatch_core.support.text import clip
from dispatch_core.system import locks

_STORED_PROMPT = 100_000
_SIGNALS: dict[int, str] = {
    signal.SIGTERM: "The supervisor was told to stop.",
    signal.SIGHUP: "Its terminal was closed.",
}


def supervise(session_id: str, lock: int) -> None:
    """If anything else goes wrong the process just ends, and the session is recovered as lost."""
    run = Run(Session(session_id))
    run.record.pid = os.getpid()
    run.publish()
    for number in _SIGNALS:
        signal.signal(number, lambda received, _: setattr(run, "signalled", Error("user", _SIGNALS[received])))

    ending = _work(run)
    remove(run.site.temporary)
    run.end_turn(ending)
    run.conclude(ending)
    if ending.outcome in ("verify_failed", "worker_failed", "no_change"):
        hints.explain_failure(run)
    if run.spec.apply and run.record.succeeded and run.record.has_unapplied_work:
        try:
            deliver(run)
        except DispatchError as error:
            run.record.apply_error = str(error)
    run.save()
    locks.release(lock)
    with suppress(DispatchError, OSError):
        run.close()
        tidy_up()


def rescue(session_id: str, lock: int) -> None:
    """Run by the keeper when the supervisor has died. If that was after its verdict, the session may be another's."""
    if locks.take(lock):
        with suppress(DispatchError, OSError):  # left for the next reader
            rescue_at_once(Session(session_id))


def _work(run: Run) -> Ending:
    """Take turns until one needs no repair, or no retry is left."""
    guards = Guards(run.spec.limits, run.record)
    retries = run.spec.limits.retries if run.spec.backend and run.record.state != "attached" else 0
    judge = Judge(run, is_last_try=lambda: not retries or bool(guards.over_budget(run.record)))
    try:
        refresh_after_apply(run)
        prepare(run)
        message = _first_message(run)
        while True:
            ending = _take_turn(run, guards, message) or Ending(judge.outcome())
            if not (retries and ending.outcome == "verify_failed" and run.record.verify.status == "failed"):
                return ending
            if spent := guards.over_budget(run.record):
                return spent
            retries -= 1
            message = brief.repair(run.record.verify, judge.left_out)
            run.end_turn(ending)
            run.record.turns += 1
            run.record.state, run.record.verify = "running", Verify()
            prepare(run)
    except Interrupted as interruption:
        return interruption.ending


def _first_message(run: Run) -> str | None:
    """None on a session's first turn, which gets the task itself."""
    if not run.meta.turns or run.record.state == "attached":
        return None
    message = brief.follow_up(run.session.read_text("message.txt"), run.meta.rewound_to)
    run.meta.rewound_to = None
    return message


def _take_turn(run: Run, guards: Guards, message: str | None) -> Ending | None:
    """Run the worker, and save what it did however it ended."""
    run.turn_began = time.time()
    if (stop := run.stop_requested()) or not run.spec.backend:
        run.capture()
        return stop
    unconfined = not run.spec.enforcer and run.site.workspace
    checkout_before = run.repository.visible_tree() if unconfined else None

    try:
        worker = _next_worker(run, guards, message)
        guards.start_clock()
        with leftovers.keeping_ignored_files(run):
            ending = worker.perform()
    except (DispatchError, FileNotFoundError, PermissionError) as error:
        run.capture()
        return Ending("worker_failed", Error("crash", f"The worker could not start. {error}"))
    guards.stop_clock()

    run.capture()
    if run.meta.uncaptured:
        return ending or Ending("worker_failed", Error("crash", run.meta.uncaptured))
    leftovers.keep_side_work(run)
    hints.note_leaked_key(run)
    if checkout_before:
        hints.note_escaped_writes(run, checkout_before)
    return ending


def _next_worker(run: Run, guards: Guards, message: str | None) -> WorkerTurn:
    spec, site, conversation = run.spec, run.site, run.meta.conversation
    interactive = run.record.state == "attached"
    task = run.session.read_text("prompt.txt")
    context = run.session.read_text("context.txt") if spec.has_context else ""
    opening = brief.opening(spec, site.root, task, context, [site.relocated(line) for line in spec.verify.lines])
    prompt = (
        "" if interactive else opening if not message else message if conversation else brief.restart(opening, message)
    )
    plan = plan_turn(spec, run.session, site.root, prompt, conversation, interactive)
    told = "" if interactive else clip(message or task, _STORED_PROMPT)
    run.tell(TurnStarted(run.record.turns, told, repair=run.record.turns > run.first_turn))
    run.publish()
    return WorkerTurn(run, plan, guards)
