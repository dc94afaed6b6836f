"""What is no longer needed. Never a live session, or one with work or a question that waits for the user."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from dispatch_core.sessions.store import Session, all_ids, live_ids
from dispatch_core.settings.load import load_settings
from dispatch_core.support import places
from dispatch_core.support.errors import DispatchError
from dispatch_core.system import locks

_DAY = 86400
_ABANDONED_AFTER = 3600  # for what a killed command left half made


class Removal(Struct):
    kind: Literal["session", "workspace", "cache"]
    name: str  # a session's id, or a cache's path
    reason: str


def find_removals(keep: int | None = None, idle_days: float | None = None) -> list[Removal]:
    """`keep` finished sessions stay, besides those that are not spent. Both default to the settings."""
    settings = load_settings()
    if keep is None and settings.keep_sessions:
        keep = settings.keep_sessions
    if idle_days is None and settings.keep_workspace_days:
        idle_days = settings.keep_workspace_days
    ids = all_ids()
    surplus = _surplus(ids, keep) if keep is not None else []
    return [
        *(Removal("session", name, f"not among the newest {keep}") for name in surplus),
        *(_idle(set(ids).difference(surplus), idle_days) if idle_days is not None else ()),
        *(Removal("cache", str(path), "left over") for path in _left_over()),
    ]


def is_spent(session: Session) -> bool:
    record = session.read_record()
    if not record or record.state != "finished" or record.has_unapplied_work:
        return False
    with suppress(DispatchError):
        meta = session.read_meta()
        has_other_work = meta.has_stray_edits or meta.uncaptured or meta.rewound_to is not None
        return record.discarded or not (has_other_work or record.outcome == "needs_input")
    return False


def _surplus(ids: list[str], keep: int) -> list[str]:
    if len(ids) <= keep:
        return []
    state = places.state()
    # By last use, or a long run could be removed the moment that it ends.
    finished = sorted(set(ids) - set(live_ids()), key=lambda name: _age(f"{state}/sessions/{name}/status.json"))
    return [name for name in finished[keep:] if is_spent(Session(name, state))]


def _idle(ids: set[str], days: float) -> Iterator[Removal]:
    state, reason = places.state(), f"idle for over {days:g} days"
    for name in ids.intersection(_names_in(state / "work")):
        session = Session(name, state)
        is_idle = _age(session.folder / "status.json") > days * _DAY and not session.live_marker.exists()
        if is_idle and (session.home / "tree").exists():
            yield Removal("workspace", name, reason)
    for name in _names_in(state / "spare"):
        if name != ".gitignore" and _age(spare := state / "spare" / name) > days * _DAY:
            yield Removal("cache", str(spare), reason)
    for store in (state / "stores").glob("*.git"):
        pins = store / "refs/dispatch"
        if _age(pins) > max(days, 1) * _DAY and not any(path.is_dir() for path in pins.iterdir()):
            yield Removal("cache", str(store), reason)


def _left_over() -> Iterator[Path]:
    """Scratch indexes, and sessions whose start was killed before they had a task."""
    state = places.state()
    for name in _names_in(state / "work"):
        if name.startswith(".index-") and _age(index := state / "work" / name) > _ABANDONED_AFTER:
            yield index
    for session in map(Session, live_ids()):
        never_ran = not (session.exists() or (session.folder / "transcript.jsonl").exists())
        if never_ran and _age(session.live_marker) > _ABANDONED_AFTER and not _is_held(session):
            yield from filter(Path.exists, (session.folder, session.home, session.live_marker))


def _is_held(session: Session) -> bool:
    return session.lock.exists() and locks.is_locked(session.lock)


def _names_in(folder: Path) -> list[str]:
    return os.listdir(folder) if folder.is_dir() else []


def _age(path: Path | str) -> float:
    with suppress(FileNotFoundError):
        return time.time() - os.stat(path).st_mtime
    return 0
