"""`/review` and `/verify`: on the chat's change, or on the checkout while it has none."""

from typing import Any

from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.chat.conversation import Conversation
from dispatch_flows.jobs import calls
from dispatch_flows.running.control import Control
from dispatch_flows.running.verdict import Verdict
from dispatch_flows.settings import AUTO
from dispatch_flows.steps.review.choice import choose_reviewers
from dispatch_flows.steps.tasks import for_reading
from dispatch_flows.steps.workers import with_model
from dispatch_flows.strategies.review import review

# Of the chat's options, those that hold when it verifies the checkout. A session has its own.
_FOR_VERIFY = (
    "verify", "expect", "mutants", "allow_check_edits", "allow_old_failures", "cwd", "allow_read", "allow_write",
    "allow_host", "network", "registry_credentials", "verify_timeout", "sandbox", "base",
)  # fmt: skip


def review_work(chat: Conversation, reviewers: list[str], focus: str, adversarial: bool) -> Verdict:
    """Have the change reviewed. With no reviewer named or configured, one of the chat's own workers does it."""
    work, template = chat.changes(), chat.template
    task = replace(template, prompt=focus, model=None, effort=None, context=chat.history.unknown_to())
    if work:
        task.base = None
    if not reviewers:
        own = [with_model(name, template.model) for name in chat.workers if name != AUTO]
        choice = Control(on_note=command.say)
        reviewers = choose_reviewers(work, own, for_reading(task, "Review", "Review"), choice)
    flow = calls.start(review, task, work.id if work else None, reviewers=reviewers, adversarial=adversarial)
    command.follow(api.show(flow.id))
    verdict = calls.wait(flow.id)
    chat.history.add_review(verdict)
    return verdict


def verify_work(chat: Conversation, options: dict[str, Any]) -> api.Record:
    work = chat.changes()
    if not work:
        chosen = {name: getattr(chat.template, name) for name in _FOR_VERIFY}
        options = {name: value for name, value in chosen.items() if value is not None} | options
    check = command.follow(api.start_verify(work.id if work else None, **options))
    chat.history.add_verify(check)
    return check
