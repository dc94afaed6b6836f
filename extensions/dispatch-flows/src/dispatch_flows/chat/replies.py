"""What the chat prints. Its next steps are things to type here, not in a shell."""

from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.chat.conversation import Conversation
from dispatch_flows.jobs.report import print_verdict
from dispatch_flows.running.verdict import Verdict
from dispatch_flows.settings import AUTO


def reply(chat: Conversation, record: api.Record) -> None:
    if chat.mode in ("ask", "plan") and record.outcome in ("done", "needs_input"):
        command.say(record.answer or "")
        if chat.mode == "plan" and record.outcome == "done":
            command.say("next: `/direct go ahead`, `/solve go ahead`, or say what to change in the plan")
    else:
        show_verdict(chat, record)
        offer_note(chat)


def show_verdict(chat: Conversation, record: api.Record) -> None:
    verdict = Verdict.of(record)
    print_verdict(replace(verdict, next=_next_step(verdict, chat.mode)))


def show_check(chat: Conversation, record: api.Record) -> None:
    """Print the verdict of a review or a verify, with the next step for the change that it was about."""
    verdict, work = Verdict.of(record), chat.changes()
    if verdict.kind == "review" and not verdict.review:
        step: str | None = "/review WORKER"
    elif work and verdict.verifies and verdict.outcome in ("verify_failed", "suspect"):
        step = "/direct and say what to fix"
    elif work:
        step = _next_step(Verdict.of(work), chat.mode)
    else:
        step = "give a task" if verdict.succeeded else "/direct and say what to fix"
    print_verdict(replace(verdict, next=step))


def offer_note(chat: Conversation) -> None:
    work = chat.changes()
    if chat.offered_note and work and work.succeeded:
        command.say(f"It needed a repair. A note for later tasks: {chat.offered_note}")
        command.say("/remember keeps it, and /remember TEXT keeps your own words instead.")


def show_workers(chat: Conversation) -> None:
    if names := ["your pool" if name == AUTO else name for name in chat.workers]:
        command.say(f"Working with {', then '.join(names)}.")
    else:
        command.say("No worker is named yet. Choose one with /model WORKER.")


def mention_unapplied(work: api.Record | None) -> None:
    if work:
        command.say(f"The changes of session {work.id} are kept, and not applied.\nnext: dispatch diff {work.id}")


def _next_step(verdict: Verdict, mode: str) -> str | None:
    """Say what to type next in the chat, or None where the record's own advice is right."""
    if verdict.outcome == "limited":
        return "/model WORKER, or send the message again"
    if verdict.outcome == "needs_input" and (verdict.kind == "solve" or mode == "direct"):
        return "type your answer"
    if verdict.kind == "solve" and verdict.tags.get("role") in ("planner", "judge"):
        return "try again, or /direct"
    if verdict.needs_reviewer or (verdict.awaits_review and verdict.verify.status == "passed"):
        return "/review"
    if verdict.next:
        return verdict.next
    # Only direct mode continues the session that holds the changes.
    to_go_on = "" if mode == "direct" or verdict.sandbox.mode == "read-only" else "/direct and "
    if verdict.rejection:
        return f"{to_go_on}say what to fix; the worker gets the findings"
    if verdict.applies_as_it_is and verdict.files:
        return f"/diff, {'/rewind' if verdict.applied else '/apply'}, or {to_go_on}say what else to change"
    if verdict.outcome == "needs_input":
        return f"{to_go_on}type your answer"
    if command.next_command(verdict).startswith("dispatch resume"):
        return f"{to_go_on}say how to go on"
    return None
