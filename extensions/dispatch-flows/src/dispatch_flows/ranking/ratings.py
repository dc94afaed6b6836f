"""The user's own scores for sessions. Like the history, they outlive the sessions."""

from pathlib import Path

import msgspec
from msgspec import Struct

from dispatch_core import api
from dispatch_flows.running.verdict import worker_of

FORMAT = 1
BEST = 10


class Rating(Struct):
    session: str
    worker: str
    score: float


class _Stored(Struct):
    format: int = FORMAT
    scores: dict[str, float] = {}


def rate(session_id: str, score: float) -> Rating:
    """Score a session, or the one that holds a job's result. A second rating replaces the first."""
    if not 0 <= score <= BEST:
        raise api.DispatchError(f"A score runs from 0 (useless) to {BEST} (perfect), not {score:g}.")
    record = api.result(session_id)
    if not record.outcome:
        raise api.DispatchError(f"Session {record.id} is still running. Rate it after `dispatch wait {record.id}`.")
    if record.backend == "none":
        raise api.DispatchError(f"Session {record.id} had no worker. Rate the sessions that did the work.")
    with api.locked(_path().with_suffix(".lock")):
        api.write_atomically(_path(), msgspec.json.encode(_Stored(scores=scores() | {record.id: score})))
    return Rating(record.id, worker_of(record), score)


def scores() -> dict[str, float]:
    """Read the user's scores, by session."""
    return api.read_stored(_path(), _Stored, FORMAT).scores if _path().exists() else {}


def _path() -> Path:
    return api.extension_folder("flows") / "ratings.json"
