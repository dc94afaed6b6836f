"""Looking at sessions, and waiting for them."""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import msgspec

from dispatch_core.sessions.record import Record
from dispatch_core.sessions.store import Session, all_ids, find_session, live_ids
from dispatch_core.sessions.transcript import SessionEvent, event_decoder
from dispatch_core.support import places
from dispatch_core.support.errors import DispatchError, StillRunning
from dispatch_core.support.files import MEGABYTE
from dispatch_core.system import locks

LIVE_STATES = ("running", "verifying", "attached")
_POLL = 0.01


def current(session: Session) -> Record:
    """The truth about a session, which takes work only if its supervisor, or an apply or a rewind, has died."""
    record = session.read_record()
    if record and record.state == "finished":
        if not session.landing.exists():
            return record
    elif record and locks.is_locked(session.lock) and not session.rescue_marker.exists():
        return record
    from dispatch_core.engine.recovery import recover

    return recover(session)


def show(session_id: str) -> Record:
    return current(find_session(session_id))


def session_folder(session_id: str) -> Path:
    """Where the session's prompt, transcript, patch and logs are. For reading only."""
    return find_session(session_id).folder


def session_ids() -> list[str]:
    """Running sessions first, then the newest. Reads no session's files."""
    return list(dict.fromkeys([*live_ids(), *all_ids()]))


def revision() -> object:
    """A cheap value that differs whenever a record has been written or removed, or a supervisor has died."""
    with suppress(FileNotFoundError):
        return (places.state() / "live").stat().st_mtime_ns, [
            locks.is_locked(Session(name).lock) for name in live_ids()
        ]
    return None


def sessions(
    *,
    backend: str | None = None,
    repository: str | Path | None = None,
    state: str | None = None,
    parent: str | None = None,
    tags: dict[str, str] | None = None,
    limit: int | None = 20,
) -> list[Record]:
    """List running sessions first, then the newest. `state` may also be an outcome."""
    found = each_session(backend=backend, repository=repository, state=state, parent=parent, tags=tags)
    return list(islice(found, limit and min(limit, sys.maxsize)))


def each_session(
    *,
    backend: str | None = None,
    repository: str | Path | None = None,
    state: str | None = None,
    parent: str | None = None,
    tags: dict[str, str] | None = None,
) -> Iterator[Record]:
    """Yield what `sessions` lists, reading only as many as are taken."""
    folder = Path(repository).expanduser().resolve() if repository else None

    def wanted(record: Record) -> bool:
        return (
            backend in (None, record.backend)
            and (not state or state in (record.state, record.outcome))
            and (not parent or parent == record.parent)
            and (not tags or tags.items() <= record.tags.items())
            and (not folder or folder.is_relative_to(record.repository))
        )

    return filter(wanted, _records(live_ids() if state in LIVE_STATES else session_ids()))


def _records(ids: list[str]) -> Iterator[Record]:
    state = places.state()
    for name in ids:
        with suppress(DispatchError, FileNotFoundError):  # half made, damaged, or removed meanwhile
            yield current(Session(name, state))


def wait(session_id: str, timeout: float | None = None) -> Record:
    """The verdict, as soon as there is one. Raises `StillRunning` after `timeout` seconds."""
    session = find_session(session_id)
    deadline = time.monotonic() + (timeout or 0)
    while (record := current(session)).state != "finished":
        if not is_released_within(session.lock, None if timeout is None else deadline - time.monotonic()):
            raise StillRunning(f"Session {session.id} is still running. `dispatch wait {session.id}` waits on.")
    return record


def is_released_within(lock: Path, timeout: float | None) -> bool:
    """Wait until nobody holds a job's lock, and say whether that came before the timeout."""
    if timeout is None:
        locks.wait_for_release(lock)
        return True
    deadline = time.monotonic() + timeout
    while locks.is_locked(lock):
        if time.monotonic() >= deadline:
            return False
        time.sleep(_POLL)
    return True


def read_events(session_id: str, offset: int = 0, size: int = MEGABYTE) -> tuple[list[SessionEvent], int]:
    """About `size` bytes of the transcript's events, from the first whole one at `offset`, and the next offset."""
    decoder, events = event_decoder(), []
    with suppress(FileNotFoundError), (find_session(session_id).folder / "transcript.jsonl").open("rb") as file:
        file.seek(offset)
        for line in file.readlines(size):
            if line.endswith(b"\n"):
                offset += len(line)
                with suppress(msgspec.DecodeError, UnicodeError):  # cut by a crash, or by the offset
                    events.append(decoder.decode(line))
    return events, offset


def watch(session_id: str) -> Iterator[SessionEvent]:
    """Every event so far, then each new one, until the session finishes."""
    session, offset = find_session(session_id), 0
    while True:
        finished = current(session).state == "finished"
        events, reached = read_events(session.id, offset)
        yield from events
        if reached == offset:
            if finished:
                return
            with suppress(StillRunning):
                wait(session.id, timeout=0.05)
        offset = reached


def diff(session_id: str) -> Path | None:
    """The file that holds the patch, or None if the session has changed nothing."""
    record = show(session_id)
    if record.state != "finished" and not record.patch:
        raise DispatchError(f"Session {record.id} has not finished a turn yet. Run `dispatch wait {record.id}`.")
    return Path(record.patch) if record.patch and record.files else None
