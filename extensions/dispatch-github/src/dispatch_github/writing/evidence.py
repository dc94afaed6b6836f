"""A verdict and its evidence in Markdown, with no path of the user's machine and no log."""

from dispatch_core import api, command
from dispatch_github.writing.quoting import code, prose

_MOST_LISTED = 20
_MEANINGS: dict[api.Outcome | None, str] = {
    "passed": "The checks pass, and they exercise this change. Read them to see that they ask for the right thing.",
    "unproven": "The checks pass, but none of them tells this change from no change.",
    "done": "No checks were run.",
    "no_change": "There is no change to judge.",
    "verify_failed": "The checks do not accept this change.",
    "checks_changed": "The checks pass only with this change's own edits to them.",
    "suspect": "The checks pass, but the change looks unfinished or gets round them.",
    "out_of_scope": "The change touches files that the task did not allow.",
    "rejected": "A reviewer turned the change down.",
}


def evidence_text(record: api.Record) -> str:
    meaning = _MEANINGS.get(record.outcome, "No verdict on the change was reached.")
    parts = [f"**{record.outcome or record.state}**: {meaning}"]
    evidence = record.evidence
    if evidence and (summary := command.evidence_summary(record)):
        parts.append(prose(summary[0]))
    if record.verify.command and record.verify.status != "passed":
        parts.append(f"This command did not pass: {code(record.verify.command)}")
    if evidence:
        uncovered = [f"{file.path}: {', '.join(map(str, file.lines))}" for file in evidence.uncovered or ()]
        for heading, names in (
            ("These fail without the change, and pass with it", evidence.proof),
            ("New failures", evidence.regressed),
            ("These fail without the change too", evidence.old_failures),
            ("These passed before, and are now gone or skipped", evidence.vanished),
            ("Flaky, and counted for nothing", evidence.flaky),
            ("Changed lines that no test runs", uncovered),
        ):
            parts.append(_listed(heading, [code(name) for name in names or ()]))
        findings = [
            f"{code(found.place)}: {prose(command.one_line(found.message, 300))}" for found in evidence.findings
        ]
        parts.append(_listed("Findings", findings))
    parts.append(_listed("Files behind this verdict", [code(path) for path in record.flagged]))
    hazards = [f"{code(hazard.path)}: {prose(hazard.reason)}" for hazard in record.hazards]
    parts.append(_listed("Read these with care, as they can act by themselves", hazards))
    return "\n\n".join(filter(None, parts))


def _listed(heading: str, items: list[str]) -> str:
    if not items:
        return ""
    rest = [f"and {len(items) - _MOST_LISTED} more"] if len(items) > _MOST_LISTED else []
    return "\n".join([f"{heading}:", "", *(f"- {item}" for item in (*items[:_MOST_LISTED], *rest))])
