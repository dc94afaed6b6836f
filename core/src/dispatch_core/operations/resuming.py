"""Giving a finished session another turn."""

from collections.abc import Sequence

from dispatch_core.engine.held import HeldSession
from dispatch_core.engine.recovery import catch_up, claim
from dispatch_core.engine.verdict.review_gate import hold_to_reviews
from dispatch_core.engine.worker import brief
from dispatch_core.operations.detaching import supervisor_for
from dispatch_core.operations.follow_up import FollowUp
from dispatch_core.operations.grants import caps_of, grant_flags
from dispatch_core.operations.rehearsal import rehearse_turn
from dispatch_core.operations.task import (
    checked_budget,
    checked_expectation,
    checked_prompt,
    configured_commands,
    limits_with,
)
from dispatch_core.sandbox.enforcers import choose_enforcer
from dispatch_core.sessions import attachments
from dispatch_core.sessions.mailbox import Mailbox
from dispatch_core.sessions.meta import Account, Commands, Spec
from dispatch_core.sessions.record import Record, State, Verify, now
from dispatch_core.sessions.store import find_session
from dispatch_core.settings.load import checked_commands, user_settings
from dispatch_core.support.errors import DispatchError


def resume(
    session_id: str,
    text: str,
    changes: FollowUp | None = None,
    *,
    interactive: bool = False,
    warnings: Sequence[str] = (),
) -> Record:
    """Start another turn, with the session's directory, account, model, sandbox and checks, and return at once."""
    changes = changes or FollowUp()
    message = checked_prompt(text)
    session = find_session(session_id)
    held, lock = claim(session)
    with supervisor_for(session, lock, interactive) as begin:
        held.record.require_revision(changes.seen)
        if not held.record.discarded:
            catch_up(held)
        _refuse_resume(held)
        _amend(held.spec, changes)
        attached = attachments.checked(changes.image, changes.attach, held.record.turns + 1)
        if held.record.error and held.record.error.kind == "setup":  # the user may have corrected it since
            held.spec.setup = configured_commands("setup", held.spec.root, held.spec.root / held.spec.folder)
        earlier = held.spec.account
        if changes.switch_account:
            held.spec.account = None
        rehearse_turn(held.spec, session, message, held.meta.conversation, interactive)
        change_of_account = _keep_account(held, earlier, changes.switch_account)
        session.write_text("background.txt", _background(held, changes))
        if not interactive:
            mailbox = Mailbox(session)
            message = "\n\n".join([*mailbox.take_all(), message])  # any that its last turn ended too soon for
            mailbox.open()
        session.write_text("message.txt", message)
        attachments.keep(attached, session.folder)
        held.spec.attachments += attached
        session.write_meta(held.meta)
        session.stop_request.unlink(missing_ok=True)
        session.rescue_marker.unlink(missing_ok=True)
        _reopen(held, "attached" if interactive else "running")
        held.record.warn(change_of_account, *warnings)
        session.mark_live()
        session.write_record(held.record)
        held.record.pid = begin()
    return held.record


def _background(held: HeldSession, changes: FollowUp) -> str:
    """Return what the worker is told before the user's message, such as the findings of a rejection that stands."""
    hold_to_reviews(held)
    parts = [changes.context.strip(), brief.rejection(held.record.rejection)]
    if held.record.rejection or held.record.outcome in ("verify_failed", "suspect"):
        parts.append(brief.ASK_FOR_NOTE)
    text = "\n\n".join(filter(None, parts))
    return checked_prompt(text) if text else ""


def _refuse_resume(held: HeldSession) -> None:
    name = held.session.id
    if held.record.discarded:
        raise DispatchError(f"Session {name} was discarded. Start again with `dispatch run`.")
    if not held.spec.backend:
        raise DispatchError(f"Session {name} had no worker. Use `dispatch run` with --base {held.meta.commit}.")
    if not held.spec.root.is_dir():
        raise DispatchError(f"{held.spec.root}, where session {name} ran, is gone. Resume from where it is now.")


def _keep_account(held: HeldSession, earlier: Account | None, may_switch: bool) -> str | None:
    """Refuse another account, unless it was asked for or the earlier one has failed. Returns a note of the change."""
    current, error = held.spec.account, held.record.error
    if not (earlier and earlier.name and current) or current.is_same(earlier):
        return None
    if not current.name:  # signed out, which the worker will report
        current.name, current.owner = earlier.name, earlier.owner
        return None
    if may_switch or (error and error.kind in ("auth", "billing", "limit")):
        return f"The conversation now goes out with {current}, no longer with {earlier}."
    raise DispatchError(
        f"Session {held.session.id} ran with {earlier}, and would now go out with {current}. "
        "Put the earlier credential back, or pass --switch-account to `dispatch resume`."
    )


def _amend(spec: Spec, changes: FollowUp) -> None:
    spec.limits = limits_with(spec.limits, changes)
    spec.budget = checked_budget(changes.budget)
    spec.apply = changes.apply
    spec.allow_check_edits |= changes.allow_check_edits
    settings = user_settings(spec.root / spec.folder)
    spec.pass_env, spec.caps = settings.pass_env, caps_of(settings)
    if changes.verify is not None:
        spec.verify = Commands(checked_commands(changes.verify), spec.folder)
    spec.allow_old_failures |= changes.allow_old_failures
    spec.mutants |= changes.mutants
    spec.expect = checked_expectation(changes.expect, spec.verify, spec.read_only) or spec.expect
    if spec.enforcer:
        spec.enforcer = choose_enforcer(default=spec.enforcer)
    grant_flags(spec, changes)


def _reopen(held: HeldSession, state: State) -> None:
    record = held.record
    record.state, record.turns = state, record.turns + 1
    record.started_at, record.finished_at = now(), None
    record.outcome = record.error = record.answer = record.apply_error = record.pid = record.evidence = None
    record.offered_note = None
    record.verify, record.flagged, record.warnings = Verify(), [], []
    if not held.spec.verify.is_detected:
        record.detected_verify = []
    held.spec.describe_sandbox(record)
