"""Verifying a change merged with the user's files, where those have changed since the session began."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dispatch_core.engine.commands.runner import CommandRunner
from dispatch_core.engine.endings import StopRequests
from dispatch_core.engine.held import HeldSession
from dispatch_core.engine.verdict.verifying import Verifier
from dispatch_core.sessions.record import OWN_FILES
from dispatch_core.sessions.store import Session
from dispatch_core.support.errors import Conflict, DispatchError
from dispatch_core.support.text import exact_line, name_some
from dispatch_core.system import locks
from dispatch_core.workspaces.setup_output import before_setup

_MOST_TRIES = 3


def unverified_merge(held: HeldSession) -> str | None:
    """The tree that an apply would leave, if that is not the one that was verified."""
    base, commit, workspace = held.meta.base, held.meta.commit, held.workspace
    if not (base and commit and workspace and held.record.verify.status):
        return None
    repository = held.repository
    try:
        merged = repository.transplant(base, commit, onto=repository.visible_tree())
    except Conflict:
        return None  # the apply itself reports that
    verified = {repository.tree(content) for content in (commit, before_setup(workspace, commit))}
    is_verified = merged in verified or (held.session.folder / f"verified-{merged}").exists()
    return None if is_verified else merged


def note_verified(check: HeldSession) -> None:
    """After `dispatch verify ID` has succeeded, leave word with that session of the tree that it was about."""
    record = check.record
    if record.verifies and record.verifies != OWN_FILES and record.succeeded and record.commit:
        with suppress(OSError):  # it may have been removed meanwhile
            (Session(record.verifies).folder / f"verified-{check.repository.tree(record.commit)}").touch()


@contextmanager
def turn_to_merge(held: HeldSession, stop: StopRequests) -> Iterator[None]:
    """Wait until no other run is verifying its merge or applying it. Side by side, each would outdate the others."""
    while (lock := locks.try_lock(held.repository.store.path / "merge-lock")) is None:
        stop.raise_if_asked()
        time.sleep(0.05)
    try:
        yield
    finally:
        locks.release(lock)


def verify_merge(held: HeldSession, runner: CommandRunner) -> None:
    """Verify the work on top of the user's files as they are now. Raises `DispatchError` unless it passes there."""
    evidence, passed = held.record.evidence, None
    allowed = set(evidence.old_failures or ()) if evidence else set()
    for _ in range(_MOST_TRIES):
        if (merged := unverified_merge(held)) in (None, passed):
            return
        assert held.meta.base
        assert held.meta.commit
        assert merged
        with Verifier(held.spec, held.meta.base, held.meta.commit, runner, None) as verifier:
            run = verifier.on(merged, "merged")
        failing = [test.name for test in run.failed if test.name not in allowed]
        if failing or any(not command.has_failed_tests for command in run.red_commands):
            what = name_some(failing, 3) or f"`{exact_line(run.red_commands[0].command, 120)}`"
            raise DispatchError(
                f"Your checkout changed during the run, and with the change on top {what} fails: {run.log}"
            )
        passed = merged
    raise DispatchError(f"Your checkout kept changing during verify. Run `dispatch verify {held.session.id}` later.")
