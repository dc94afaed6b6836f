"""What the worker is told around the user's own words, which follow unchanged.

Coming first, the brief also keeps a CLI from reading a leading `/`, `!` or `@` as a command of its own.
"""

from pathlib import Path

from dispatch_core.sessions.meta import Spec
from dispatch_core.sessions.record import Verify


def opening(spec: Spec, root: Path, task: str, context: str, verify_lines: list[str]) -> str:
    lines = [f"You are working unattended in {root / spec.folder}."]
    if root != spec.root:
        lines.append(f"{root} is a private copy of {spec.root}: any path below that now lies below the copy.")
    if spec.read_only:
        lines.append("Change no files. Your last message is the answer.")
    else:
        lines.append("Edit the files there; you need not commit or switch branches. End with a short summary.")
    if spec.only:
        lines.append(f"Change only paths that match: {', '.join(spec.only)}")
    if spec.no_delete:
        lines.append("Do not delete or rename files.")
    if verify_lines:
        lines += [f"Afterwards, these commands must pass in {root / spec.verify.folder}:", *verify_lines]
        if not spec.allow_check_edits:
            lines.append("You may add tests, but do not weaken or skip the existing checks.")
    lines.append('If you cannot go on without an answer, begin your last message with "QUESTION:".')
    if context:
        lines += ["", context]
    return "\n".join(lines) + f"\n\nThe task:\n\n{task}"


def follow_up(text: str, rewound_to: int | None) -> str:
    rewound = f"The files were put back to how they stood after turn {rewound_to}; later edits are gone.\n"
    return f"{rewound if rewound_to is not None else ''}The user's next message:\n\n{text}"


def repair(verify: Verify, left_out: list[str]) -> str:
    ignored = f"\nIt ran without these files, which git ignores: {', '.join(left_out[:10])}" if left_out else ""
    return (
        f"This check failed on your changes: {verify.command}{ignored}\n"
        f"Fix the cause, without weakening the check. The end of its output:\n\n{verify.tail}"
    )


def restart(opening_text: str, message: str) -> str:
    """For a conversation that cannot be continued."""
    return f"{opening_text}\n\nThe files hold whatever an earlier attempt at this task has done.\n{message}"
