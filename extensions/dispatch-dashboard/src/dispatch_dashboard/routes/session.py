"""One session, and what can be done with it."""

from functools import partial
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from dispatch_core import api, command
from dispatch_dashboard.reading.highlight import highlight
from dispatch_dashboard.reading.index import row_of
from dispatch_dashboard.reading.pages import Offset, Page, read_page
from dispatch_dashboard.reading.patch import read_lines
from dispatch_dashboard.reading.stamps import stamp
from dispatch_dashboard.server.changes import Probe, Topics
from dispatch_dashboard.server.endpoints import get, post

_SHOWN_BYTES = 100_000


def session(session_id: str) -> object:
    record, folder = api.show(session_id), api.session_folder(session_id)
    # Unless the record names it or it is being written, the log is another turn's.
    has_log = record.verify.log or record.state == "verifying"
    log = _excerpt(folder / "verify.log", from_end=True) if has_log else command.printable(record.verify.tail or "")
    record.answer = record.answer and command.printable(command.clip(record.answer, _SHOWN_BYTES))
    return {
        "record": record,
        "row": row_of(record),
        "problems": command.problems(record),
        "prompt": _excerpt(folder / "prompt.txt"),
        "verify_log": log,
    }


def _excerpt(path: Path, from_end: bool = False) -> str | None:
    if not (size := stamp(path).size):
        return None
    with path.open("rb") as file:
        file.seek(max(0, size - _SHOWN_BYTES) if from_end else 0)
        text = file.read(_SHOWN_BYTES).decode(errors="replace")
    text = command.printable(command.without_colour(text) if path.suffix == ".log" else text)
    if size <= _SHOWN_BYTES:
        return text
    note = f"[{size - _SHOWN_BYTES:,} more bytes are in {path}]"
    return f"{note}\n{text}" if from_end else f"{text}\n{note}"


def events(session_id: str, after: Offset | None = None, before: Offset | None = None) -> Page:
    transcript = api.session_folder(session_id) / "transcript.jsonl"
    return read_page(transcript, partial(api.read_events, session_id), after, before)


def diff(session_id: str, path: str, skip: Annotated[int, Meta(ge=0, le=1 << 31)] = 0) -> object:
    paths = [file.path for file in api.show(session_id).files]
    if path not in paths:
        raise api.DispatchError(f"The session no longer changes {path}.")
    lines, more = read_lines(api.session_folder(session_id) / "diff.patch", paths.index(path), skip)
    highlight(lines, path)
    return {"lines": lines, "more": more}


# Wrapped, so that a request can reach none of the other options.


def kill(session_id: str) -> api.Record:
    return api.kill(session_id)


def resume(session_id: str, text: str) -> api.Record:
    return api.resume(session_id, text)


def apply(session_id: str, commit: str, force: bool = False) -> api.Record:
    _require_seen(session_id, commit)
    return api.apply(session_id, force=force)


def discard(session_id: str, commit: str | None) -> api.Record:
    _require_seen(session_id, commit)
    return api.discard(session_id)


def _require_seen(session_id: str, commit: str | None) -> None:
    """`commit` is the one whose diff the page showed."""
    if api.show(session_id).commit != commit:
        raise api.DispatchError("The work has changed since you looked at it. Read the diff again.")


def _probe(session_id: str) -> Probe:
    folder = api.session_folder(session_id)
    paths = [folder / name for name in ("status.json", "transcript.jsonl", "verify.log")]
    return lambda: list(map(stamp, paths))


ROUTES = [
    get("/sessions/{session_id}", session),
    *(get(f"/sessions/{{session_id}}/{read.__name__}", read) for read in (events, diff)),
    *(post(f"/sessions/{{session_id}}/{act.__name__}", act) for act in (kill, resume, apply, discard)),
]
TOPICS: Topics = {"session": _probe}
