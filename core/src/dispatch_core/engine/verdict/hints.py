"""Warnings that explain a verdict: what the sandbox denied, what was withheld, and what escaped."""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from dispatch_core.engine.commands.caps import file_cap_mb
from dispatch_core.engine.commands.network import REFUSED_HOSTS
from dispatch_core.engine.verdict.denials import Denial, denials_in
from dispatch_core.sandbox.environment import withheld
from dispatch_core.sandbox.policy import Policy
from dispatch_core.sandbox.seatbelt import NESTING_REFUSED
from dispatch_core.sandbox.temporary import temporary_root
from dispatch_core.sessions.meta import Spec
from dispatch_core.sessions.record import Record
from dispatch_core.sessions.store import Session
from dispatch_core.support import places
from dispatch_core.support.files import MEGABYTE, read_tail
from dispatch_core.support.text import name_some
from dispatch_core.workspaces.changes import differences, shown
from dispatch_core.workspaces.repository import Repository

_MOST_CAUSES = 5
# The likeliest to name the cause comes last.
_LOGS = ("transcript.jsonl", "stderr.log", "setup.log", "run.log", "verify.log")
_NOT_SIGNED_IN = (
    r"(?i)(http|error|status|code)\W{0,3}e?40[13]\b|\bunauthori[sz]ed|authentication (failed|required)"
    r"|could not read username"
)
# A tool that cannot read one of these goes on without it, and the server's answer is then all that shows.
_LOGIN_FILES = (".netrc", ".git-credentials")
_FILE_TOO_LARGE = r"(?i)file too large|file size limit exceeded|EFBIG|SIGXFSZ"


def sandbox_warnings(session: Session, spec: Spec, record: Record, policy: Policy | None) -> list[str]:
    """Report any denied write into the checkout and, for a run that failed, up to five likely causes."""
    has_failed = record.outcome in ("verify_failed", "worker_failed", "no_change", "timed_out", "needs_input")
    has_failed = has_failed and record.verify.status != "passed"
    output = _end_of_logs(session)
    if not policy:
        return list(_variables(spec, record, output)) if has_failed else []
    writable = [spec.root] if spec.in_place and not spec.read_only else []
    policy = policy.granting("write", [*writable, *spec.allow_write])
    complaints = output if has_failed else "\n".join(line for line in output.splitlines() if str(spec.root) in line)
    ours = (session.home, temporary_root(), places.caches_for(spec.root))
    denials = [one for one in denials_in(complaints, policy) if not any(map(one.path.is_relative_to, ours))]

    warnings = []
    if into_checkout := [one for one in denials if one.is_write and one.path.is_relative_to(spec.root)]:
        names = name_some([shown(str(one.path.relative_to(spec.root))) for one in into_checkout])
        warnings.append(f"The sandbox denied a write into your checkout: {names}. Those edits are in no patch.")
    if has_failed:
        causes = chain(
            _limits(spec, output),
            _hosts(session, named_in=output),
            map(_denied_path, [one for one in denials if one not in into_checkout][:3]),
            _hidden_files(spec, policy, output),
            _variables(spec, record, output),
            _hosts(session),
        )
        warnings += islice(dict.fromkeys(causes), _MOST_CAUSES)
    return warnings


def _end_of_logs(session: Session) -> str:
    text = "\n".join(read_tail(session.folder / name, MEGABYTE // 4) for name in _LOGS)
    return text.replace("\\n", "\n").replace('\\"', '"')


def _limits(spec: Spec, output: str) -> Iterator[str]:
    if NESTING_REFUSED in output:
        yield (
            "A tool tried to start a sandbox inside dispatch's, which macOS forbids. "
            "Turn the tool's own off, as `swift build --disable-sandbox` does."
        )
    if (megabytes := file_cap_mb(spec.caps)) and re.search(_FILE_TOO_LARGE, output):
        yield f"The sandbox lets no file grow past {megabytes} MB. max_file_mb in your config allows more."


def _hosts(session: Session, named_in: str | None = None) -> Iterator[str]:
    """The refused hosts, or only those that the output names."""
    for host in read_tail(session.folder / REFUSED_HOSTS, MEGABYTE // 16).split():
        if named_in is None or re.sub(r":\d+$", "", host) in named_in:
            flag = f"--allow-host {shlex.quote(host)}"
            yield f"The sandbox refused a connection to {host}. If that is needed, pass {flag}."


def _denied_path(denial: Denial) -> str:
    if not denial.is_write:
        return _hidden(denial.path)
    # A folder that is missing is made, which would not suit a file.
    path = denial.path
    allowed = path.parent if not os.path.exists(path) and path.parent != Path.home().resolve() else path
    return f"The sandbox denied a write to {path}. If that is needed, pass --allow-write {shlex.quote(str(allowed))}."


def _hidden(path: Path) -> str:
    return f"The sandbox hides {path}. If that is needed, pass --allow-read {shlex.quote(str(path))}."


def _hidden_files(spec: Spec, policy: Policy, output: str) -> Iterator[str]:
    """The hidden files that the output points to without giving their whole paths."""
    paths = []
    if spec.in_place:
        own = (path for path in sorted(policy.secrets) if path.is_relative_to(spec.root))
        paths += [path for path in own if re.search(rf"(?<![\w.]){re.escape(path.name)}(?!\w)", output)]
    if re.search(_NOT_SIGNED_IN, output):
        paths += [path.resolve() for name in _LOGIN_FILES if (path := Path.home() / name).exists()]
    yield from (_hidden(path) for path in paths if policy.access_to(path) == "hidden")


def _variables(spec: Spec, record: Record, output: str) -> Iterator[str]:
    if record.error and record.error.kind == "setup":
        command = "setup"
    elif record.error and record.error.kind == "command":
        command = "the command"
    elif record.outcome == "verify_failed":
        command = "verify"
    else:
        return
    if names := withheld(os.environ, spec.pass_env):
        names.sort(key=lambda name: name not in output)
        yield f"Withheld from {command}: {name_some(names)}. If it needs one, list it in pass_env in your config."


def escaped_writes(repository: Repository, before: str) -> str | None:
    """With no sandbox, what changed in the checkout. The user may be the author, so it fails nothing."""
    changed = differences(repository.git, before, repository.visible_tree())
    if not changed:
        return None
    names = name_some([shown(entry.path) for entry in changed])
    return f"Changed in your checkout during the run, by you or by the unconfined worker: {names}"
