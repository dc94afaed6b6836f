"""The commit message, which the worker writes at the end of its own turn."""

import re

from dispatch_core.sessions.record import Record
from dispatch_core.support.text import clip, printable
from dispatch_core.workspaces.repository import EMAIL, Repository

_EXAMPLES = 5
_LONGEST = 4000
_BLOCK = r"^ {0,3}(`{3,})[ \t]*MARK[ \t]*\n(.*?)\n {0,3}\1[ \t]*$"


def recent_subjects(repository: Repository) -> list[str]:
    """Return the latest subjects that people wrote in this repository, as examples of its style."""
    asked = ("--no-merges", "--no-show-signature", "--encoding=UTF-8", "-30", "--format=%ae%x00%s", "HEAD", "--")
    _, log, _ = repository.own_git.start("log", *asked).finish()  # it fails before the first commit
    entries = (line.partition("\0") for line in log.decode(errors="replace").split("\n"))
    subjects = [subject for author, _, subject in entries if subject and author != EMAIL and "[bot]" not in author]
    return [clip(printable(subject), 100) for subject in dict.fromkeys(subjects)][:_EXAMPLES]


def split_answer(answer: str) -> tuple[str, str | None]:
    """Return a worker's last message without its `commit` block, and the message in that block."""
    rest, block = take_block(answer, "commit")
    if block is None:
        return answer, None
    subject, _, body = block.partition("\n")
    message = clip(f"{subject.strip()}\n\n{body.strip()}".strip(), _LONGEST)
    return rest or message, message or None


def take_block(answer: str, mark: str) -> tuple[str, str | None]:
    """Return the answer without its last fenced block that is marked so, and the text of that block."""
    text = answer.replace("\r\n", "\n")
    blocks = list(re.finditer(_BLOCK.replace("MARK", mark), text, re.I | re.M | re.S))
    if not blocks:
        return answer, None
    block = blocks[-1]
    rest = f"{text[: block.start()].rstrip()}\n\n{text[block.end() :].lstrip()}".strip()
    return rest, printable(block[2]).strip()


def full_message(record: Record) -> str:
    """Return the worker's commit message, or else the title over its summary, and then the tag `commit_footer`."""
    message = record.commit_message
    if not message:
        summary = printable(record.answer or "").strip()
        message = clip(f"{record.title}\n\n{summary}".strip(), _LONGEST)
    footer = record.tags.get("commit_footer", "")
    if not footer or footer in message.splitlines():
        return message
    return f"{message}\n\n{footer}"
