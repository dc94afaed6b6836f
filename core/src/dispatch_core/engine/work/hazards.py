"""Naming what in a session's patch could act on the user, and keeping such a patch from being applied unseen."""

from collections.abc import Iterable

from dispatch_core.delivery import hazards, keys
from dispatch_core.engine.held import HeldSession
from dispatch_core.sessions.record import Hazard
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.text import name_some
from dispatch_core.workspaces.changes import all_entries, shown

_MARKS = "key-marks"


class NeedsReview(DispatchError):
    """A patch that only a person may apply."""

    exit_code = 1


def note_keys(held: HeldSession, secrets: Iterable[bytes]) -> None:
    """Remember how to recognise the keys that the worker is about to be given."""
    keys.add_marks(held.session.folder / _MARKS, map(keys.Mark.of, secrets))


def find_hazards(held: HeldSession, commit: str) -> list[Hazard]:
    repository = held.repository
    assert held.meta.base
    changed = list(all_entries(repository.git, held.meta.base, commit))
    if not changed:
        return []
    # A key that was found once is noted in the store, for the sessions that merge or continue this work.
    leaked = repository.store.path / _MARKS
    marks = keys.read_marks(held.session.folder / _MARKS) | keys.read_marks(leaked)
    with_keys = keys.keys_added(repository.git, changed, marks)
    keys.add_marks(leaked, set().union(*with_keys.values()))

    found = [Hazard(shown(path), "key", "holds a key that the worker was given") for path in with_keys]
    links = hazards.links_leading_out(repository.git, changed, commit)
    found += [Hazard(shown(path), "link", "link out of the project") for path in links]
    running = hazards.running_by_themselves(repository, changed)
    return found + [Hazard(shown(path), "runs", running[path]) for path in sorted(running)]


def unnamed_hazards(held: HeldSession, found: list[Hazard]) -> list[Hazard]:
    """Leave out those whose path `--only` named, as the user then asked for that change."""
    return [hazard for hazard in found if not hazards.is_named(hazard.path, held.spec.only, held.spec.folder)]


def refuse_unreviewed(held: HeldSession) -> None:
    """Raise `NeedsReview` if the patch has a hazard whose path `--only` did not name."""
    name = held.session.id
    unnamed = [hazard.path for hazard in unnamed_hazards(held, held.record.hazards)]
    if unnamed:
        raise NeedsReview(
            f"A person must first read {name_some(list(dict.fromkeys(unnamed)), 3)}, "
            f"and can then run `dispatch apply {name}`."
        )
