"""Session folders. Whoever holds a session's lock is its only writer."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from dispatch_core.backends.events import Event
from dispatch_core.sessions.record import Record
from dispatch_core.sessions.transcript import progress_line
from dispatch_core.support import places
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import open_private, write_atomically
from dispatch_core.support.text import name_some, one_line

if TYPE_CHECKING:
    from dispatch_core.sessions.meta import Meta

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
_ID_LENGTH = 13
_PROGRESS_BURST = 20  # lines for one batch of events; nobody could read more
_ENCODER = msgspec.json.Encoder(enc_hook=str)


def new_id() -> str:
    """Milliseconds and then 20 random bits, so that ids sort by age and listing reads no files."""
    number = (time.time_ns() // 1_000_000) << 20 | int.from_bytes(os.urandom(3)) >> 4
    return "".join(_ALPHABET[number >> shift & 31] for shift in range(5 * (_ID_LENGTH - 1), -1, -5))


def _ids_in(name: str) -> list[str]:
    try:
        return sorted((entry for entry in os.listdir(places.state() / name) if len(entry) == _ID_LENGTH), reverse=True)
    except FileNotFoundError:
        return []


def all_ids() -> list[str]:
    """Newest first."""
    return _ids_in("sessions")


def live_ids() -> list[str]:
    """Those that have not been seen to finish, newest first."""
    return _ids_in("live")


def find_session(part: str) -> "Session":
    part = part.strip().lower()
    if len(part) == _ID_LENGTH and part.isalnum() and (session := Session(part)).exists():
        return session
    matches = [name for name in all_ids() if part and part in name and Session(name).exists()]
    if len(matches) > 1:
        raise DispatchError(f"'{part}' matches several sessions: {name_some(matches)}. Give more of the id.")
    if not matches:
        raise DispatchError(f"No session matches '{one_line(part)}'. `dispatch sessions` lists them.")
    return Session(matches[0])


def _encoded(value: "Meta | Record") -> bytes:
    try:
        return _ENCODER.encode(value)
    except UnicodeEncodeError as error:
        raise DispatchError(f"{error.object!a} is not UTF-8 text. Retype that option.") from None


def _decode_path(_: type, value: Any) -> Path:
    return Path(value)


class Session:
    def __init__(self, session_id: str, state: Path | None = None) -> None:
        self.id = session_id
        self._state = state or places.state()
        self.folder = self._state / "sessions" / session_id

    @property
    def home(self) -> Path:
        """Holds the workspace and the backend's state, away from the session's own files."""
        return self._state / "work" / self.id

    @property
    def backend_state(self) -> Path:
        return self.home / "state"

    @property
    def lock(self) -> Path:
        return self.folder / "lock"

    @property
    def live_marker(self) -> Path:
        return self._state / "live" / self.id

    @property
    def stop_request(self) -> Path:
        """The one file that others write: why the supervisor should stop."""
        return self.folder / "stop.json"

    @property
    def rescue_marker(self) -> Path:
        """Tells readers that the lock's holder is about to record the session as lost."""
        return self.folder / "rescuing"

    @property
    def landing(self) -> Path:
        """The journal of an apply or a rewind, which is there until the record agrees with the user's files."""
        return self.folder / "landing"

    def exists(self) -> bool:
        return (self.folder / "meta.json").exists()

    def mark_live(self) -> None:
        (places.state_folder("live") / self.id).touch()

    def read_meta(self) -> "Meta":
        from dispatch_core.sessions.meta import FORMAT, Meta  # it brings in git, which readers do not need

        try:
            data = msgspec.json.decode((self.folder / "meta.json").read_bytes(), type=dict[str, Any])
            if data.get("format", FORMAT) > FORMAT:
                raise DispatchError(f"Session {self.id} was stored by a newer dispatch. Upgrade to open it.")
            return msgspec.convert(data | {"format": FORMAT}, Meta, dec_hook=_decode_path)
        except (OSError, msgspec.DecodeError) as error:
            raise DispatchError(
                f"Session {self.id} is damaged ({error}). Its work is in {self.home}, and under "
                f"refs/dispatch/{self.id}/ in one of {self._state / 'stores'}. Delete {self.folder} to forget it."
            ) from None

    def write_meta(self, meta: "Meta") -> None:
        write_atomically(self.folder / "meta.json", _encoded(meta))

    def read_record(self, name: str = "status.json") -> Record | None:
        """As stored, or None if it is missing or damaged. `reading.current` also notices a dead supervisor."""
        try:
            with open(f"{self.folder}/{name}", "rb") as file:
                return msgspec.json.decode(file.read(), type=Record)
        except (OSError, msgspec.DecodeError):
            return None

    def write_record(self, record: Record) -> None:
        data = _encoded(record)
        if record.state == "finished":
            write_atomically(self.folder / "verdict.json", data)
        write_atomically(self.folder / "status.json", data)
        if record.state == "finished":
            self.live_marker.unlink(missing_ok=True)
        self.note_change()

    def note_change(self) -> None:
        """Lets a watcher see that some session changed, with one `stat`."""
        with suppress(FileNotFoundError):
            os.utime(self.live_marker.parent, ns=(time.time_ns(),) * 2)

    def write_text(self, name: str, text: str) -> None:
        write_atomically(self.folder / name, text.encode())

    def read_text(self, name: str) -> str:
        return (self.folder / name).read_bytes().decode()


class Journal:
    """Appends to the transcript and the progress log, which stay open."""

    def __init__(self, session: Session) -> None:
        self._transcript = open_private(session.folder / "transcript.jsonl", os.O_APPEND)
        self._progress = open_private(session.folder / "progress.log", os.O_APPEND)

    def extend(self, events: Sequence[Event]) -> str | None:
        """Append the events, and return the last progress line."""
        lines = list(filter(None, map(progress_line, events[-_PROGRESS_BURST:])))
        with suppress(OSError):  # a full disk may cost the story, but must not cost the run
            self._transcript.write(_ENCODER.encode_lines(events))
            self._progress.write("".join(f"{line}\n" for line in lines).encode())
        return lines[-1] if lines else None

    def close(self) -> None:
        self._transcript.close()
        self._progress.close()
