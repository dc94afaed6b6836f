"""Reading a reviewer's answer. Whatever leaves its verdict in doubt is unusable, never an approval."""

import json
import re
from collections.abc import Iterator
from typing import Any, get_args

from dispatch_core import command
from dispatch_core.api import Severity
from dispatch_flows.running.verdict import Finding, Review

_MOST_READ = 200_000
_BLOCKING = ("critical", "high")
_VERDICTS = {"approve": True, "approved": True, "reject": False, "rejected": False}
_SEVERITIES: dict[str, Severity] = {name: name for name in get_args(Severity)} | {
    "blocker": "critical", "major": "high", "moderate": "medium", "warning": "medium", "minor": "low", "nit": "low",
    "info": "low",
}  # fmt: skip


class Unusable(Exception):
    """Says what is wrong, in words that the reviewer can act on."""


def read_review(answer: str, session: str, target: str | None) -> Review:
    found = _only_verdict(answer)
    approves = _VERDICTS.get(str(found["verdict"]).strip().lower())
    summary, listed = found.get("summary") or "", found.get("findings")
    if approves is None:
        raise Unusable('the verdict is neither "approve" nor "reject".')
    if not (isinstance(summary, str) and isinstance(listed, list)):
        raise Unusable('"summary" must be text and "findings" a list.')
    findings = sorted(map(_finding, listed), key=lambda finding: get_args(Severity).index(finding.severity))
    if not (approves or findings or summary.strip()):
        raise Unusable("it rejects the change and gives no reason.")
    approved = approves and not any(finding.severity in _BLOCKING for finding in findings)
    return Review(approved, command.one_line(summary, 2000), findings, session, target)


def _only_verdict(answer: str) -> dict[str, Any]:
    """Find the one verdict in the answer. A reviewer may quote code that holds a verdict of its own."""
    if len(answer) > _MOST_READ:
        raise Unusable("it is too long.")
    if not (objects := list(_verdict_objects(answer))):
        raise Unusable('it has no valid JSON object with a "verdict".')
    if any(other != objects[0] for other in objects[1:]):
        raise Unusable("it has several verdicts that differ.")
    if len(re.findall(r'(?i)(?<!\\)"verdict"\s*:', answer)) > len(objects):
        raise Unusable("one of its verdicts is not valid JSON.")
    return objects[0]


def _verdict_objects(answer: str) -> Iterator[dict[str, Any]]:
    decoder = json.JSONDecoder(strict=False, object_hook=lambda found: {key.lower(): found[key] for key in found})
    end = 0
    for opening in re.finditer(r'\{\s*"\w+"\s*:', answer):
        if opening.start() >= end:
            try:
                found, reached = decoder.raw_decode(answer, opening.start())
            except ValueError:
                continue
            except RecursionError:
                return
            if "verdict" in found:
                end = reached
                yield found


def _finding(entry: object) -> Finding:
    if not (isinstance(entry, dict) and isinstance(message := entry.get("message"), str) and message.strip()):
        raise Unusable('a finding has no "message".')
    if not (severity := _SEVERITIES.get(str(entry.get("severity")).strip().lower())):
        raise Unusable("a finding's severity is not critical, high, medium or low.")
    file = command.one_line(entry["file"], 400) if isinstance(entry.get("file"), str) else ""
    line = re.match(r"[1-9][0-9]{0,8}", str(entry.get("line")))  # of a range such as "3-5", the first
    return Finding(file or None, int(line[0]) if line else None, severity, command.one_line(message, 2000))
