"""The evidence as lines of the verdict."""

from dispatch_core.sessions.evidence import MOST_NAMES, Evidence
from dispatch_core.sessions.record import Record
from dispatch_core.support.text import clip, counted, name_some

_MOST_FINDINGS = 3


def summary(record: Record) -> list[str]:
    """What ran and what it shows, in a line or two."""
    evidence = record.evidence
    if not evidence:
        if record.verify.status == "passed" and not record.flagged:
            return ["verify passed"]
        return []
    is_judged = record.outcome != "verify_failed" or record.verify.status == "passed"
    parts = [_tests_run(evidence)] if evidence.runner else []
    if is_judged:
        parts = [*(parts or ["verify passed"]), _proof(record, evidence), _lines_run(evidence)]
    lines = ["; ".join(filter(None, parts)), _mutants(evidence)]
    if evidence.flaky:
        lines.append(f"Flaky, and counted for nothing: {some(evidence.flaky)}")
    if evidence.withheld:
        lines.append(
            f"Tests may have been skipped for want of {name_some(evidence.withheld, 3)}, so this is no pass. "
            "List a variable in pass_env in your config, or a file in .worktreeinclude."
        )
    return list(filter(None, lines))


def failures(evidence: Evidence) -> list[str]:
    """The tests of a red suite, as new failures, old failures and fixes."""
    kinds = (("New failures", evidence.regressed), ("Old failures", evidence.old_failures), ("Fixed", evidence.fixed))
    lines = [f"{kind} ({_how_many(names)}): {some(names)}" for kind, names in kinds if names]
    if evidence.passes_in_checkout:
        lines.append(
            "What fails without the change passes in your checkout, so dispatch's workspace is at fault and not "
            "the worker. It lacks an ignored file: name that in .worktreeinclude, or make it in setup."
        )
    return lines


def findings(evidence: Evidence) -> list[str]:
    lines = [f"{finding.place}: {finding.message}" for finding in evidence.findings[:_MOST_FINDINGS]]
    if len(evidence.findings) > _MOST_FINDINGS:
        lines[-1] += f" ({len(evidence.findings) - _MOST_FINDINGS} more findings: --json)"
    return lines


def _how_many(tests: list[str]) -> str:
    return f"{MOST_NAMES:,} or more" if len(tests) >= MOST_NAMES else str(len(tests))


def _tests_run(evidence: Evidence) -> str:
    ran = evidence.ran or 0
    text = f"{counted(ran, 'test')} ran"
    if evidence.base.ran is not None and ran != evidence.base.ran:
        text += f" ({ran - evidence.base.ran:+})"
    if evidence.failed:
        text += f", {evidence.failed} failed"
    return f"{text}, {evidence.skipped} skipped"


def _proof(record: Record, evidence: Evidence) -> str:
    if not evidence.proof and record.outcome == "passed":
        return "the same pass without the change"
    if not evidence.proof:
        return "no check needs the change"
    if not evidence.runner:
        return "it fails without the change"
    if len(evidence.proof) == 1:
        return "1 fails without the change"
    return f"{_how_many(evidence.proof)} fail without the change"


def _lines_run(evidence: Evidence) -> str:
    if not evidence.changed_lines or evidence.uncovered is None:
        return ""
    missed = sum(len(file.lines) for file in evidence.uncovered)
    return f"{evidence.changed_lines - missed} of {counted(evidence.changed_lines, 'changed line')} run"


def _mutants(evidence: Evidence) -> str:
    if not (mutants := evidence.mutants):
        return ""
    missed = [f"{each.path}:{each.line} ({each.description})" for each in mutants.survived]
    line = f"{mutants.caught} of {counted(mutants.tried, 'small fault')} caught"
    if missed:
        line += f"; missed: {name_some(missed, 3)}"
    return line


def some(names: list[str]) -> str:
    return name_some([clip(name, 100) for name in names], 3)
