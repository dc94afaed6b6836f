"""Warnings that explain a verdict: what the sandbox denied, what was withheld, and what escaped."""

import os
import re

from dispatch_core.engine.run import Run
from dispatch_core.sandbox.environment import withheld
from dispatch_core.support.files import MEGABYTE, read_tail
from dispatch_core.support.text import name_some
from dispatch_core.workspaces.changes import ask_entries, entries, shown

_DENIAL = r"(?i)read-only file system|permission denied|operation not permitted|EROFS|EACCES"
_PATH = r"(?<![\w.:/])/[^\s'\"`:\\,)‘’]+"  # noqa: RUF001


def explain_failure(run: Run) -> None:
    record = run.record
    if run.spec.enforcer and (denied := _denied_paths(run)):
        record.warn(f"The sandbox denied access to {name_some(denied, 3)}. If that is needed, pass --allow-write PATH.")
    if record.outcome == "verify_failed" and (names := withheld(os.environ, run.spec.pass_env)):
        names.sort(key=lambda name: name not in (record.verify.tail or ""))
        record.warn(f"Withheld from verify: {name_some(names)}. If it needs one, list it in pass_env in your config.")


def _denied_paths(run: Run) -> list[str]:
    logs = ("verify.log", "setup.log", "stderr.log", "transcript.jsonl")
    text = "\n".join(read_tail(run.session.folder / name, MEGABYTE // 4) for name in logs).replace("\\n", "\n")
    paths = []
    for denial in re.finditer(_DENIAL, text):
        before = text[max(0, denial.start() - 400) : denial.start()].rpartition("\n")[2]
        after = text[denial.end() : denial.end() + 400].partition("\n")[0].partition('"at"')[0]
        # The nearest path: runtimes put it after their complaint, and shell tools before.
        paths += re.findall(_PATH, after)[:1] or re.findall(_PATH, before)[-1:]
    ours = (str(run.session.home), "/bin/", "/usr/bin/", "/proc/")
    return [path for path in dict.fromkeys(paths) if not path.startswith(ours)]


def note_escaped_writes(run: Run, before: str) -> None:
    """With no sandbox, say what changed in the checkout. The user may be the author, so it fails nothing."""
    changed = entries(ask_entries(run.repository.git, before, run.repository.visible_tree(), []))
    if changed:
        names = name_some([shown(entry.path) for entry in changed])
        run.record.warn(f"Changed in your checkout during the run, by you or by the unconfined worker: {names}")


def note_leaked_key(run: Run) -> None:
    if run.secrets and run.record.patch:
        with open(run.record.patch, "rb") as patch:
            blocks = iter(lambda: patch.read(MEGABYTE) + patch.readline(), b"")
            if any(secret in block for block in blocks for secret in run.secrets):
                run.record.warn(
                    "The patch contains a credential that the worker was given. Remove it before you commit."
                )
