"""What can be done with a job. Each call is wrapped, so that a request can reach none of its other options.

`seen` is the job's revision when the page showed it. An action is refused if the job has changed since.
"""

from dispatch_core import api
from dispatch_dashboard.review import comments as drafts
from dispatch_dashboard.review.comments import Comment
from dispatch_dashboard.server.endpoints import get, post


def kill(session_id: str) -> api.Record:
    return api.kill(session_id)


def tell(session_id: str, text: str) -> object:
    api.tell(session_id, text)
    return {}


def comment(session_id: str, comment: Comment) -> object:
    drafts.save(api.result(session_id).id, comment)
    return {}


def resume(session_id: str, seen: str, text: str | None = None, comments: tuple[Comment, ...] = ()) -> api.Record:
    """Send the text and the comments as one message. The comments are kept if that is refused."""
    if not comments:
        return api.resume(session_id, text, seen=seen)
    commented = api.result(session_id).id
    record = api.resume(session_id, drafts.as_message(text or "", comments), seen=seen)
    drafts.forget(commented, comments)
    return record


def remember(session_id: str, note: str) -> object:
    record = api.result(session_id)
    if note != record.offered_note:
        raise api.Changed(f"{record.id} no longer offers that note, so nothing was done.")
    return {"file": api.remember(note, record.repository)}


def verify(session_id: str, seen: str) -> api.Record:
    api.result(session_id).require_revision(seen)
    return api.start_verify(session_id)


def apply_warnings(session_id: str) -> list[str]:
    return api.apply_warnings(session_id)


def apply(session_id: str, seen: str, force: bool = False) -> api.Record:
    return api.apply(session_id, force=force, seen=seen)


def discard(session_id: str, seen: str) -> api.Record:
    return api.discard(session_id, seen=seen)


ROUTES = [
    get("/sessions/{session_id}/apply-warnings", apply_warnings),
    *(
        post(f"/sessions/{{session_id}}/{action.__name__}", action)
        for action in (kill, tell, comment, resume, remember, verify, apply, discard)
    ),
]
