"""The verdict with no worker: on a session's work, or on the user's own branch."""

from contextlib import suppress
from typing import Any

from dispatch_core.engine.recovery import catch_up, holding
from dispatch_core.operations.starting import start
from dispatch_core.operations.task import Task, verify_commands
from dispatch_core.sessions.record import OWN_FILES, Record
from dispatch_core.sessions.store import find_session
from dispatch_core.support.errors import Conflict, DispatchError
from dispatch_core.workspaces.repository import Repository

_USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


def verify_session(session_id: str, options: dict[str, Any], commits: tuple[str, str] | None = None) -> Record:
    """Start verifying a session's work on top of the user's files as they are now, with the session's settings.

    `commits` are a base and a result to judge instead.
    """
    if "base_settings" in options:
        raise DispatchError("A job is verified with its own settings. Leave out --base-settings.")
    with holding(find_session(session_id)) as held:
        record, spec, meta = held.record, held.spec, held.meta
        if record.discarded or not (record.files and meta.base and meta.commit):
            raise DispatchError(f"Session {record.id} holds no change, so there is nothing to verify.")
        catch_up(held)
        base, commit = commits or _on_top_of_checkout(held.repository, meta.base, meta.commit, record.applied)
    was_given = spec.verify.lines and spec.verify.folder == spec.folder and not spec.verify.is_detected
    settings: dict[str, Any] = {
        "verify": spec.verify.lines if was_given else None,
        "cwd": spec.root / spec.folder,
        "sandbox": None if spec.enforcer else "none",
        "allow_write": list(map(str, spec.allow_write)),
        "network": spec.network,
        "registry_credentials": spec.registry_credentials,
        "only": spec.only,
        "no_delete": spec.no_delete,
        "allow_check_edits": spec.allow_check_edits,
        "allow_old_failures": spec.allow_old_failures,
        "expect": spec.expect,
        "verify_timeout": spec.limits.verify_timeout,
    }
    options = options | {
        "allow_read": [*(str(path) for path in spec.allow_read if path.exists()), *(options.get("allow_read") or [])],
        "allow_host": [*spec.allow_host, *(options.get("allow_host") or [])],
    }
    task = Task(None, f"Verify: {record.title}", base=base, start=commit, builds_on=record.id, **settings | options)
    return _start(task, verifies=record.id)


def verify_checkout(base: str | None, options: dict[str, Any]) -> Record:
    """Start verifying the current branch and files, from where they left `base`, by default the main branch."""
    uses_base_settings = options.pop("base_settings", False)
    task = Task(None, "Verify your checkout", **options)
    if not (repository := Repository.find(task.folder)):
        raise DispatchError(f"{task.folder} is not in a git repository, so there is no base to compare with.")
    name = base or next(filter(repository.resolve, _USUAL_BASES), "HEAD")
    tip, task.start = repository.commit_named(name), repository.snapshot()
    _, fork, _ = repository.git.start("merge-base", tip, task.start).finish()
    if not fork:
        raise DispatchError(f"Your branch shares no commit with {name}. If this clone is shallow, fetch more of it.")
    task.base, task.prompt = fork.decode().strip(), f"Verify your checkout against {name}"
    if uses_base_settings:
        task.settings_from = name
    return _start(task, verifies=OWN_FILES)


def _on_top_of_checkout(repository: Repository, base: str, commit: str, is_applied: bool) -> tuple[str, str]:
    """Commits of the user's files without the change, and with it."""
    now = repository.snapshot()
    if not is_applied:
        try:
            merged = repository.transplant(base, commit, onto=now)
        except Conflict as conflict:
            raise Conflict(f"{conflict} Move your own edits aside, and try again.", conflict.paths) from None
        if merged != repository.tree(now):
            return now, repository.commit(merged, now)
    with suppress(Conflict):  # the user has edited the change itself, so its own base must do
        base = repository.commit(repository.transplant(commit, base, onto=now), now)
    return base, repository.commit(repository.tree(now), base)


def _start(task: Task, verifies: str) -> Record:
    if not verify_commands(task):
        raise DispatchError("There is no command to verify with. Pass --verify CMD, or set verify in .dispatch.toml.")
    return start(task, verifies=verifies)
