"""What a run in place notes of the user's files, so that a rewind can be exact."""

from contextlib import AbstractContextManager, nullcontext

import msgspec

from dispatch_core.delivery.forms import Forms, forms_in_checkout
from dispatch_core.engine.held import HeldSession
from dispatch_core.engine.work.authorship import written_by_worker
from dispatch_core.engine.work.saves import noted_saves, noting_saves
from dispatch_core.support.files import write_atomically
from dispatch_core.workspaces.changes import differences, shown


def noted_forms(held: HeldSession) -> Forms:
    file = held.session.home / "forms.json"
    return msgspec.json.decode(file.read_bytes(), type=Forms) if file.exists() else {}


def note_forms(held: HeldSession) -> None:
    """Before a turn, note the permissions and line endings of files that earlier turns have not seen."""
    assert held.meta.commit
    if forms := forms_in_checkout(held.repository, held.meta.commit):
        write_atomically(held.session.home / "forms.json", msgspec.json.encode(forms | noted_forms(held)))


def noted_authors(held: HeldSession) -> dict[str, bool]:
    """Say, for each path that a turn changed, whether all of its changes are known to be the worker's."""
    file = held.session.home / "authors.json"
    return msgspec.json.decode(file.read_bytes(), type=dict[str, bool]) if file.exists() else {}


def watching_saves(held: HeldSession) -> AbstractContextManager[None]:
    """During a turn that can write the user's files, note when each is saved."""
    if held.workspace or not held.meta.commit:
        return nullcontext()
    since, authors = held.record.started_at.timestamp(), held.session.home / "authors.json"
    if authors.exists():  # which was written as the turn before ended
        since = max(since, authors.stat().st_mtime)
    return noting_saves(held.repository.own_git, held.session.home / "saves", since)


def note_authors(held: HeldSession, commit: str) -> None:
    """After a turn that ended at `commit`, note which of its changes are known to be the worker's."""
    spec, authors = held.spec, noted_authors(held)
    assert held.meta.commit
    paths = [entry.path for entry in differences(held.repository.git, held.meta.commit, commit)]
    saves = noted_saves(held.session.home / "saves")
    known = written_by_worker(held.session.folder / "transcript.jsonl", spec.root, spec.folder, paths, saves)
    for path in paths:
        authors[shown(path)] = path in known and authors.get(shown(path), True)
    held.session.home.mkdir(exist_ok=True)
    write_atomically(held.session.home / "authors.json", msgspec.json.encode(authors))
