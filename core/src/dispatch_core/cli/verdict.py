"""The verdict in text: at most 20 lines however large the run, ending with the command to type next."""

from itertools import accumulate

import click

from dispatch_core.cli import evidence_text
from dispatch_core.cli.printing import local_time, print_json, usage_text
from dispatch_core.sessions.record import EXIT_CODES, OWN_FILES, Record
from dispatch_core.support.text import clip, counted, duration, exact_line, name_some, one_line, printable

_MOST_LINES = 20
_WIDTH = 200
_COLOURS = {
    "passed": "green",
    "done": "green",
    **dict.fromkeys(("unproven", "checks_changed", "needs_input"), "yellow"),
}
_ON_THE_BASE = {
    "passed": "It passes without the change.",
    "failed": "It also fails without the change.",
    "error": "On the base, it could not run.",
}
_HAZARDS = {
    "key": "Holds a key that the worker was given",
    "link": "Links out of the project",
    "runs": "Runs by itself, outside the sandbox",
}
_HAZARD_WIDTH = 600
_WHAT_TO_SAY = {
    "needs_input": "ANSWER",
    "verify_failed": "WHAT TO FIX",
    "out_of_scope": "WHAT TO UNDO",
    "checks_changed": "WHAT TO FIX",  # with findings or a rejection
    "suspect": "WHAT TO FIX",
    "rejected": "WHAT TO FIX",
}


def verdict_text(record: Record, most_lines: int = _MOST_LINES) -> str:
    facts = [*evidence_text.summary(record), *problems(record)]
    if record.detected_verify and record.verify.status:
        facts.append(f"Verify is {detected_commands(record)}, as detected. `dispatch init` or --verify sets another.")
    if record.step:
        facts.insert(0, f"now: {record.step}")
    head = [_headline(record), *(one_line(line, 400) for line in facts), *hazard_lines(record)]
    warnings = [f"warning: {one_line(warning, 300)}" for warning in record.warnings[-3:]]
    room = most_lines - len(head) - len(warnings) - 1
    tail = []
    if record.outcome == "verify_failed" and record.verify.status != "passed":
        tail = _last_lines(record.verify.tail, min(8, room - 2))
    files = _files(record, min(6, room - len(tail)))
    room -= len(tail) + len(files)
    if record.files and record.outcome != "needs_input":
        room = min(room, 3)  # the worker's account of its patch is only a claim
    answer = _first_lines(record.answer, room)
    return "\n".join([*head, *tail, *files, *answer, *warnings, f"next: {next_command(record)}"])


def detected_commands(record: Record) -> str:
    return " and ".join(f"`{exact_line(line, 120)}`" for line in record.detected_verify)


def print_verdict(record: Record, as_json: bool = False) -> None:
    if as_json:
        print_json(record)
    else:
        print_outcome(verdict_text(record))


def print_outcome(text: str) -> None:
    """Print a verdict's text, in which the first word is the outcome or the state."""
    word, space, rest = text.partition(" ")
    colour = _COLOURS.get(word, "red" if word in EXIT_CODES else "cyan")
    click.echo(click.style(word, fg=colour, bold=True) + space + rest)


def _headline(record: Record) -> str:
    outcome: str = record.outcome or record.state
    if outcome == "done" and record.verify.status != "passed":
        outcome += " (not verified)"
    parts = [outcome, record.id]
    if record.verifies:
        parts.append(f"on {record.verifies}")
    else:
        parts += [one_line(record.worker, 60), counted(record.turns, "turn")]
    used = usage_text(record.usage)
    if used and record.usage.partial:
        used += " (partial)"
    parts += [duration(record.seconds), used, _whereabouts(record)]
    if not record.sandbox.enforced_by:
        parts.append("no sandbox")
    return "  ".join(filter(None, parts))


def _whereabouts(record: Record) -> str:
    if record.discarded:
        return "discarded"
    if record.in_place:
        return "in place"
    if record.applied:
        return "applied"
    return ""


def problems(record: Record) -> list[str]:
    """What stands between the session and an applied pass, a sentence or two each."""
    error, verify, flagged = record.error, record.verify, name_some(record.flagged)
    evidence, lines = record.evidence, []
    if error:
        lines.append(f"{error.kind}: {error.message}")
    if error and error.retry_at:
        lines.append(f"The limit resets on {local_time(error.retry_at)}.")
    if record.outcome == "checks_changed":
        lines.append(f"Verify passes only with the worker's edits to: {flagged}")
        if evidence and evidence.regressed:
            lines.append(f"Without those edits, these fail: {evidence_text.some(evidence.regressed)}")
        lines.append("That is right if the task changes what they check, as a rename does. Look before you apply.")
    elif record.outcome == "out_of_scope":
        lines.append(f"Outside what the task allowed: {flagged}")
    elif verify.status in ("failed", "error") and record.outcome not in ("passed", "suspect"):
        word = "failed" if verify.status == "failed" else "could not run"
        on_the_base = _ON_THE_BASE.get(verify.base_status or "", "")
        lines.append(f"verify {word}: `{exact_line(verify.command or '', 120)}`. {on_the_base}")
    if evidence and verify.status != "passed" and record.outcome != "checks_changed":
        lines += evidence_text.failures(evidence)
    if evidence:
        lines += evidence_text.findings(evidence)
    if record.awaits_review and record.needs_reviewer and not (error or record.apply_error):
        lines.append("No reviewer has approved it yet.")
    if "caveat" in record.tags:  # from its job, which knows what the record cannot
        lines.append(record.tags["caveat"])
    if record.apply_error:
        lines.append(f"Not applied. {record.apply_error}")
    return lines


def hazard_lines(record: Record) -> list[str]:
    """Name the changed files that could act on the user, in one line for each kind."""
    lines = []
    for kind, opening in _HAZARDS.items():
        found = [hazard for hazard in record.hazards if hazard.kind == kind]
        if not found:
            continue
        names = [exact_line(hazard.path, 120) for hazard in found]
        if kind == "runs" and len(found) <= 3:
            names = [f"{name} ({hazard.reason})" for name, hazard in zip(names, found, strict=True)]
        most = sum(width <= _HAZARD_WIDTH for width in accumulate(len(name) + 2 for name in names))
        rest = " (`show --json` lists all)" if most < len(names) else ""
        lines.append(f"hazard: {opening}: {name_some(names, most)}{rest}")
    return lines


def what_was_rewound(before: Record, after: Record) -> str:
    if before.applied and not after.applied:
        if after.in_place:  # its patch may also hold files of the user's, which can have stayed
            return "Took the change out of your checkout."
        return f"Took the change out of your checkout: {name_some([file.path for file in before.files])}."
    if before.commit == after.commit:
        return "It was already at that turn."
    if after.in_place:
        return "Rewound your checkout."
    return "Rewound the session. Your checkout is as it was."


def _first_lines(answer: str | None, room: int) -> list[str]:
    if room <= 0:
        return []
    lines = _lines_with_text(answer)
    shown = [f"  > {_fitted(line)}" for line in lines[:room]]
    if len(lines) > room:
        shown[-1] += f" […{counted(len(lines) - room, 'more line')}: show --answer]"
    return shown


def _last_lines(log: str | None, room: int) -> list[str]:
    if room <= 0:
        return []
    return [f"  | {_fitted(line)}" for line in _lines_with_text(log)[-room:]]


def _lines_with_text(text: str | None) -> list[str]:
    return [line for line in (text or "").splitlines() if line.strip()]


def _fitted(line: str) -> str:
    return clip(printable(line[: _WIDTH * 4]), _WIDTH)


def _files(record: Record, room: int) -> list[str]:
    if not record.files or room <= 0:
        return []
    added, removed = record.lines_changed
    listed = record.files[: room - 1]
    more = f" (the first {len(listed)})" if 0 < len(listed) < len(record.files) else ""
    lines = [f"{counted(len(record.files), 'file')} changed, +{added} -{removed}{more}"]
    return lines + [f"  {file.status[0].upper()} {exact_line(file.path, 120)}" for file in listed]


def next_command(record: Record) -> str:
    name, outcome, kind = record.id, record.outcome, record.error.kind if record.error else None
    if not outcome:
        return f"dispatch wait {name}"
    if record.discarded:
        return "dispatch sessions"
    if record.verifies == OWN_FILES:
        return f"dispatch diff {name}"
    if record.needs_reviewer and record.review_command:
        return one_line(record.review_command, 400)
    if record.verifies and record.succeeded:
        return f"dispatch apply {record.verifies}"
    if record.verifies:
        return f"dispatch diff {record.verifies}"
    if record.succeeded and "next" in record.tags:
        return one_line(record.tags["next"], 400)
    if record.applies_as_it_is and record.files:
        if record.applied:
            return f"dispatch diff {name}   (to undo: dispatch rewind {name})"
        if record.flagged or record.hazards:
            return f"dispatch diff {name}   (then: dispatch apply {name})"
        return f"dispatch diff {name} && dispatch apply {name}"
    remedies = {"auth": "dispatch doctor", "billing": "dispatch balance", "model": f"dispatch models {record.backend}"}
    if kind in remedies:
        return remedies[kind]
    if kind == "command":
        return f"dispatch log {name}"
    if record.backend == "none":
        return f"dispatch diff {name}"
    return f'dispatch resume {name} "{_WHAT_TO_SAY.get(outcome, "continue" if record.error else "FOLLOW-UP")}"'
