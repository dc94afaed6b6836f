"""Warnings that explain a verdict: what the sandbox denied, what was withheld, and what escaped."""

import os
import re

from dispatch_core.sandbox.environment import withheld
from dispatch_core.sandbox.seatbelt import NESTING_REFUSED
from dispatch_core.sandbox.temporary import temporary_root
from dispatch_core.sessions.meta import Spec
from dispatch_core.sessions.record import Record
from dispatch_core.sessions.store import Session
from dispatch_core.support.files import MEGABYTE, read_tail
from dispatch_core.support.text import name_some
from dispatch_core.workspaces.changes import ask_entries, entries, shown
from dispatch_core.workspaces.repository import Repository

_DENIAL = r"(?i)read-only file system|permission denied|operation not permitted|EROFS|EACCES"
_PATH = r"(?<![\w.:/])/[^\s'\"`:\\,)‘’]+"  # noqa: RUF001


def likely_causes(session: Session, spec: Spec, record: Record) -> list[str]:
    """What the sandbox denied or withheld that may have made the run fail."""
    causes, output = [], _end_of_logs(session)
    if spec.enforcer and NESTING_REFUSED in output:
        causes.append(
            "A tool tried to start a sandbox inside dispatch's, which macOS forbids. "
            "Turn the tool's own off, as `swift build --disable-sandbox` does."
        )
    if spec.enforcer and (denied := _denied_paths(session, output)):
        causes.append(
            f"The sandbox denied access to {name_some(denied, 3)}. If that is needed, pass --allow-write PATH."
        )
    if record.outcome == "verify_failed" and (names := withheld(os.environ, spec.pass_env)):
        names.sort(key=lambda name: name not in (record.verify.tail or ""))
        causes.append(f"Withheld from verify: {name_some(names)}. If it needs one, list it in pass_env in your config.")
    return causes


def _end_of_logs(session: Session) -> str:
    logs = ("verify.log", "setup.log", "stderr.log", "transcript.jsonl")
    return "\n".join(read_tail(session.folder / name, MEGABYTE // 4) for name in logs).replace("\\n", "\n")


def _denied_paths(session: Session, text: str) -> list[str]:
    paths = []
    for denial in re.finditer(_DENIAL, text):
        before = text[max(0, denial.start() - 400) : denial.start()].rpartition("\n")[2]
        after = text[denial.end() : denial.end() + 400].partition("\n")[0].partition('"at"')[0]
        # The nearest path: runtimes put it after their complaint, and shell tools before.
        paths += re.findall(_PATH, after)[:1] or re.findall(_PATH, before)[-1:]
    ours = (str(session.home), str(temporary_root()), "/bin/", "/usr/bin/", "/proc/")
    return [path for path in dict.fromkeys(paths) if not path.startswith(ours)]


def escaped_writes(repository: Repository, before: str) -> str | None:
    """With no sandbox, what changed in the checkout. The user may be the author, so it fails nothing."""
    changed = entries(ask_entries(repository.git, before, repository.visible_tree(), []))
    if not changed:
        return None
    names = name_some([shown(entry.path) for entry in changed])
    return f"Changed in your checkout during the run, by you or by the unconfined worker: {names}"
