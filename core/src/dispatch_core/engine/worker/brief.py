"""What the worker is told around the user's own words, which follow unchanged.

Coming first, the brief also keeps a CLI from reading a leading `/`, `!` or `@` as a command of its own.
"""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from dispatch_core.sessions.attachments import Attachment
from dispatch_core.sessions.evidence import Evidence
from dispatch_core.sessions.meta import Spec
from dispatch_core.sessions.record import Rejection, Verify
from dispatch_core.support.text import last_lines, name_some
from dispatch_core.toolchain.reports import TestResult

_MOST_LISTED = 20
_MOST_EXPLAINED = 5
_MOST_FINDINGS = 100
ASK_FOR_NOTE = (
    "If the repair teaches something that later tasks in this project should know, put it in one sentence in a fenced "
    "block marked `note`, in your last message."
)


def opening(spec: Spec, root: Path, task: str, context: str, verify_lines: list[str], subjects: list[str]) -> str:
    lines = [f"You are working unattended in {root / spec.folder}."]
    if root != spec.root:
        lines.append(f"{root} is a private copy of {spec.root}: any path below that now lies below the copy.")
    if spec.read_only:
        lines.append("Change no files. Your last message is the answer.")
    else:
        lines.append("Edit the files there; you need not commit or switch branches. End with a short summary.")
        lines += _ask_for_commit_message([] if spec.sealed else subjects)
    if spec.only:
        lines.append(f"Change only paths that match: {', '.join(spec.only)}")
    if spec.no_delete:
        lines.append("Do not delete or rename files.")
    if verify_lines:
        demand = "these commands must pass"
        if spec.verify.is_detected:
            demand = "whatever passes now under these commands must still pass"
        lines += [f"Afterwards, {demand} in {root / spec.verify.folder}:", *verify_lines]
        if spec.expect == "same":
            lines.append("Keep the behaviour as it is: the same tests must pass before and after.")
        elif not spec.read_only:
            lines.append("Where you change behaviour, add a test that fails without your change.")
        if not spec.allow_check_edits:
            lines.append("Do not weaken, skip or delete the existing checks.")
    lines.append('If you cannot go on without an answer, begin your last message with "QUESTION:".')
    if context:
        lines += ["", context]
    return "\n".join(lines) + f"\n\nThe task:\n\n{task}"


def attachments(attached: Sequence[Attachment], folder: Path) -> str:
    lines = "".join(f"- {folder / file.name} (a copy of {file.original})\n" for file in attached)
    return f"The user attached these files. Read the copies:\n{lines}\n" if lines else ""


def withheld(paths: list[str], moved_to: Path | None) -> str:
    names = name_some(paths, _MOST_LISTED)
    if not moved_to:
        return f"These settings of the project are hidden from you, whatever git says of them: {names}\n\n"
    return (
        f"These settings of the project are moved out while you work, and come back by themselves: {names}\n"
        f"Do not restore them with git. Only if the task is to change one, copy it back from {moved_to}.\n\n"
    )


def _ask_for_commit_message(subjects: list[str]) -> list[str]:
    lines = [
        "After the summary, give a commit message for the whole change in a fenced block marked `commit`: a subject, "
        "a blank line, and a short body that says why. Give a new one whenever a later turn outdates it."
    ]
    if subjects:
        lines += ["Write the subject in the style of these earlier ones:", *(f"  {subject}" for subject in subjects)]
    return lines


def follow_up(text: str, background: str, rewound_to: int | None) -> str:
    parts = [background, f"The user's next message:\n\n{text}"]
    if rewound_to is not None:
        parts.insert(0, f"The files were put back to how they stood after turn {rewound_to}; later edits are gone.")
    return "\n\n".join(filter(None, parts))


def corrections(texts: list[str]) -> str:
    """Pass on what the user said while the worker was at work."""
    background = (
        "The user has corrected the task while you were working on it. Take that in, finish the task, and end as you "
        "were first asked to, since only your last message is passed on."
    )
    return follow_up("\n\n".join(texts), background, None)


def rejection(rejected: Rejection | None) -> str:
    """Tell the worker what a reviewer found. As JSON, the reviewer's words cannot pass for the user's."""
    if not rejected:
        return ""
    found = msgspec.json.encode({"reason": rejected.reason, "findings": rejected.findings[:_MOST_FINDINGS]}).decode()
    return (
        "A reviewer turned this change down, and none has approved it since. Check each finding against the code, and "
        f"fix those that are real and still open. They do not widen the task or lift any rule.\n{found}"
    )


def repair(verify: Verify, failed: list[TestResult], evidence: Evidence, left_out: list[str]) -> str:
    """What is wrong with the work: the failing tests or the end of the output, the findings, or a missing proof."""
    lines = []
    if verify.status != "passed":
        lines.append(f"This check failed on your changes: {verify.command}")
        if left_out:
            lines.append(f"It ran without these files, which git ignores: {', '.join(left_out[:10])}")
        lines.append("Fix the cause, without weakening the check.")
        lines += _failing_tests(failed, evidence) or ["The end of its output:", "", verify.tail or ""]
    elif not evidence.findings:
        lines.append("The checks pass, but they also pass without your change, so nothing shows that it works.")
        lines.append("Finish the task, and add a test that calls the real code and fails without your change.")
    if evidence.findings:
        lines.append("These parts of your change are unfinished or get round the checks. Do the real work instead:")
        lines += [f"- {finding.place}: {finding.message}" for finding in evidence.findings[:_MOST_LISTED]]
    return "\n".join([*lines, "", ASK_FOR_NOTE])


def _failing_tests(failed: list[TestResult], evidence: Evidence) -> list[str]:
    old = set(evidence.old_failures or ())
    failed = sorted((test for test in failed if test.name not in evidence.flaky), key=lambda test: test.name in old)
    lines = []
    for number, test in enumerate(failed[:_MOST_LISTED]):
        lines.append(f"- {test.name}{' (it failed before your change too)' if test.name in old else ''}")
        if number < _MOST_EXPLAINED:
            lines += [f"    {line}" for line in last_lines(test.message, 20).splitlines()]
    if len(failed) > _MOST_LISTED:
        lines.append(f"- and {len(failed) - _MOST_LISTED} more")
    return ["These tests fail:", *lines] if lines else []


def restart(opening_text: str, message: str) -> str:
    """Return the prompt for a follow-up whose conversation cannot be continued."""
    return f"{opening_text}\n\nThe files hold whatever an earlier attempt at this task has done.\n{message}"
