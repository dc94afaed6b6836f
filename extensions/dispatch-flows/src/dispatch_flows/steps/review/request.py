"""The words with which a reviewer is asked."""

from collections.abc import Iterator

import msgspec

from dispatch_core import api
from dispatch_core.plugin import Heard
from dispatch_flows.briefing.prompts import paragraphs, prompt, quoted
from dispatch_flows.steps.review.evidence import describe_evidence


def request_for_review(diff: str, work: api.Record | None, adversarial: bool, focus: str) -> str:
    details = []
    if adversarial:
        details.append(prompt("review-adversarial"))
    if work:
        details += _about_the_session(work)
    if focus.strip():
        details.append(prompt("review-focus", focus=focus))
    return prompt("review", details=paragraphs(*details, diff), form=prompt("review-form"))


def _about_the_session(work: api.Record) -> Iterator[str]:
    yield prompt("review-task", task=quoted(api.read_log(work.id, "prompt").text))
    if follow_ups := paragraphs(*_follow_ups(work)):
        yield prompt("review-follow-ups", messages=quoted(follow_ups))
    if evidence := describe_evidence(work):
        yield prompt("review-evidence", evidence=quoted(evidence))
    else:
        yield prompt("review-unverified")
    if work.rejection:
        found = msgspec.json.encode({"reason": work.rejection.reason, "findings": work.rejection.findings})
        yield prompt("review-earlier", findings=quoted(found.decode()))


def _follow_ups(work: api.Record) -> Iterator[str]:
    """Yield the user's later messages, without which a reviewer would turn down what they asked for."""
    offset = 0
    while (page := api.read_events(work.id, offset))[1] > offset:
        events, offset = page
        for event in events:
            if isinstance(event, api.TurnStarted) and event.turn > 1 and not event.repair:
                yield event.prompt
            elif isinstance(event, Heard):
                yield event.text
