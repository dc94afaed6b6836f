"""Finishing or undoing a change from its journal. The command that began it and recovery run this same code."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from dispatch_core.delivery import refs
from dispatch_core.delivery.checkout_lock import journal_link, locked
from dispatch_core.delivery.forms import folders_above
from dispatch_core.delivery.journal import Intent, Journal
from dispatch_core.delivery.steps import EMPTY_FOLDER, FULL_FOLDER, fingerprint
from dispatch_core.delivery.users_git import NO_HOOKS, UsersGit
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import make_room, remove
from dispatch_core.workspaces.repository import Repository


class Settlement(Struct):
    """How a change ended."""

    intent: Intent
    has_landed: bool
    unfinished: str | None = None  # why the journal must stay, for the next command to try again


@contextmanager
def transaction(repository: Repository, journal: Journal) -> Iterator[BinaryIO]:
    """Hold the checkout's lock for one change, and settle that change however the block ends."""
    with locked(repository) as lock:
        settle_earlier(repository, lock)
        journal_link(repository).symlink_to(journal.folder)
        try:
            yield lock
        finally:
            _settle(repository, journal, lock)


def settle(repository: Repository, journal: Journal) -> Settlement | None:
    """Finish or undo the journal's change, and say which. None means that it never began."""
    with locked(repository) as lock:
        return _settle(repository, journal, lock)


def settle_earlier(repository: Repository, lock: BinaryIO) -> None:
    """Settle whatever change was cut short in the checkout, whose lock is held."""
    pointer = journal_link(repository)
    if pointer.is_symlink():
        earlier = _settle(repository, Journal(pointer.readlink()), lock)
        if earlier and earlier.unfinished:
            raise DispatchError(f"An earlier apply or rewind here cannot be finished yet. {earlier.unfinished}")


def _settle(repository: Repository, journal: Journal, lock: BinaryIO) -> Settlement | None:
    settlement = None
    if state := journal.state:
        intent = journal.read()
        has_landed = state in ("accepted", "landed")
        if state == "open" and intent.move:
            has_landed = refs.was_made(repository, intent.move)
        settlement = Settlement(intent, has_landed)
        try:
            if has_landed:
                _finish(repository, journal, intent, lock)
            else:
                _undo(repository, journal, intent)
        except (OSError, DispatchError) as error:
            settlement.unfinished = str(error)
            return settlement
    pointer = journal_link(repository)
    with suppress(OSError):  # it is gone, or the next command will find nothing left to do
        if pointer.readlink() == journal.folder:
            pointer.unlink()
    return settlement


def _finish(repository: Repository, journal: Journal, intent: Intent, lock: BinaryIO) -> None:
    if journal.state == "landed":
        return
    journal.advance("accepted")
    if intent.move:
        refs.update_index(repository, intent.move, lock)
    _remove_emptied_folders(repository.root, intent)
    _clear_staging(repository, journal, intent, has_landed=True)
    journal.advance("landed")


def _undo(repository: Repository, journal: Journal, intent: Intent) -> None:
    if journal.state == "open":
        for step in reversed(intent.steps):
            step.take_back(repository.root)
        if intent.trial_branch:
            UsersGit(repository.root).run(*NO_HOOKS, "update-ref", "-d", *intent.trial_branch)
        journal.advance("undone")
    _clear_staging(repository, journal, intent, has_landed=False)


def _remove_emptied_folders(root: Path, intent: Intent) -> None:
    made = {step.path for step in intent.steps if step.new}
    for folder in reversed(folders_above(step.path for step in intent.steps if not step.new)):
        path = root / folder
        with suppress(OSError):  # it is not empty
            if folder not in made and path.resolve() == path and not path.samefile(os.curdir):
                path.rmdir()


def _clear_staging(repository: Repository, journal: Journal, intent: Intent, has_landed: bool) -> None:
    """Delete the private folders, first moving out whatever the user may still want."""
    for step in intent.steps:
        slot = repository.root / step.slot
        held = fingerprint(slot)
        if held in (None, EMPTY_FOLDER, step.new):
            continue
        path = f"{step.path}.folder" if held == FULL_FOLDER else step.path
        if not (has_landed and held == step.old):
            _move(slot, journal.copies(intent, "displaced"), path)
        elif intent.keeps_removed:
            _move(slot, journal.copies(intent, "removed"), path)
    for folder in intent.staging:
        remove(repository.root / folder)
    if journal.hooks_checkout.exists():
        for checkout in journal.hooks_checkout.iterdir():
            UsersGit(repository.root).run(*NO_HOOKS, "worktree", "remove", "--force", "--force", str(checkout))
        remove(journal.hooks_checkout)


def _move(slot: Path, folder: Path, path: str) -> None:
    folder.mkdir(mode=0o700, exist_ok=True)
    shutil.move(slot, make_room(folder, path))
