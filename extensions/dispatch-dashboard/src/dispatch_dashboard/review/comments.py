"""The user's comments on lines of a diff. They are kept on disk until they are sent to the worker."""

from collections.abc import Collection
from pathlib import Path
from threading import Lock

import msgspec
from msgspec import Struct

from dispatch_core import api
from dispatch_dashboard.review.notes import Side

_FORMAT = 1
_LOCK = Lock()


class Comment(Struct, frozen=True):
    path: str
    side: Side
    line: int
    code: str  # the line as it read, since a later turn may move or change it
    text: str

    @property
    def place(self) -> tuple[str, Side, int, str]:
        return self.path, self.side, self.line, self.code


class _Stored(Struct):
    format: int
    comments: list[Comment]


def comments_on(session_id: str) -> list[Comment]:
    try:
        return api.read_stored(_file(session_id), _Stored, _FORMAT).comments
    except FileNotFoundError:
        return []


def save(session_id: str, comment: Comment) -> None:
    """Put the comment in the place of any other on its line. One with no text only removes that."""
    with _LOCK:
        kept = [other for other in comments_on(session_id) if other.place != comment.place]
        if comment.text.strip():
            kept.append(comment)
        _store(session_id, sorted(kept, key=lambda each: (each.path, each.line)))


def forget(session_id: str, sent: Collection[Comment]) -> None:
    """Remove those that were sent. One that was added or edited meanwhile stays."""
    with _LOCK:
        _store(session_id, [comment for comment in comments_on(session_id) if comment not in sent])


def as_message(text: str, comments: Collection[Comment]) -> str:
    """Join a message and the comments into one for the worker."""
    parts = [text.strip(), "I have reviewed your change. Deal with each of these comments on it."]
    for comment in comments:
        place = f"{comment.path}:{comment.line}"
        if comment.side == "old":
            place = f"{comment.path}, at the removed line that was line {comment.line}"
        parts.append(f"{place}\n> {comment.code}\n{comment.text.strip()}")
    return "\n\n".join(filter(None, parts))


def _file(session_id: str) -> Path:
    return api.extension_folder("dashboard") / f"comments-{session_id}.json"


def _store(session_id: str, comments: list[Comment]) -> None:
    path = _file(session_id)
    if comments:
        api.write_atomically(path, msgspec.json.encode(_Stored(_FORMAT, comments)))
    else:
        path.unlink(missing_ok=True)
    for other in path.parent.glob("comments-*.json"):
        if not api.session_if_kept(other.stem.removeprefix("comments-")):
            other.unlink(missing_ok=True)
