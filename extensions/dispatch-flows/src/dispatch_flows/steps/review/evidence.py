"""What the checks showed of a change, in the detail that a reviewer can use."""

from collections.abc import Sequence
from itertools import groupby

from dispatch_core import api, command

_MOST_LISTED = 40


def describe_evidence(work: api.Record) -> str:
    """List what ran, what proves the change and what no test reaches. Empty if nothing was verified."""
    if not work.verify.status:
        return ""
    lines = [f"Verify: {work.verify.status}", *command.evidence_summary(work)]
    if work.verify.command:
        lines.append(f"The command that failed: {work.verify.command}")
    if not (evidence := work.evidence):
        return "\n".join(lines)

    lines += command.evidence_failures(evidence)
    lines += _section("These pass only with the change", evidence.proof)
    if evidence.uncovered is None:
        lines.append("It is not known which of the changed lines the tests run.")
    uncovered = [f"{file.path}: {_ranges(file.lines)}" for file in evidence.uncovered or ()]
    lines += _section("No test runs these changed lines", uncovered)
    survivors = evidence.mutants.survived if evidence.mutants else []
    lines += _section(
        "No test noticed these faults", [f"{one.path}:{one.line}: {one.description}" for one in survivors]
    )
    lines += _section("These tests ran before, and are now gone or skipped", evidence.vanished or [])
    lines += _section("These parts look unfinished", [f"{one.place}: {one.message}" for one in evidence.findings])
    if work.outcome == "checks_changed":
        lines += _section("Verify passes only with the change's own edits to these checks", work.flagged)
    return "\n".join(lines)


def _section(heading: str, items: Sequence[str]) -> list[str]:
    if not items:
        return []
    lines = [f"{heading}:", *(f"- {command.one_line(item, 300)}" for item in items[:_MOST_LISTED])]
    if len(items) > _MOST_LISTED:
        lines.append(f"- and {len(items) - _MOST_LISTED} more")
    return lines


def _ranges(numbers: list[int]) -> str:
    """Write line numbers as `3-5, 9`."""
    ranges = []
    for _, run in groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in run)
        ranges.append(f"{first}-{rest[-1]}" if rest else str(first))
    return ", ".join(ranges)
