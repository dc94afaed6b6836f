"""What is remembered of a session's pull request, so that the next `dispatch pr` updates it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from dispatch_core import api
from dispatch_github.gh.pulls import PullRequest
from dispatch_github.publishing.destination import Destination

FORMAT = 1


class Push(Struct, kw_only=True):
    commit: str
    work_base: str
    work_commit: str
    onto: str  # the tree that the work was replayed on
    tree: str  # and the result of that, before any hook or anyone else's commit
    workers_message: str
    is_ours_alone: bool  # nobody else has added to the branch
    checked: api.Record  # the verdict on `commit`


class Publication(Struct, kw_only=True):
    format: int = FORMAT
    destination: Destination
    branch: str
    start: str
    own_message: str | None = None  # from -m or --edit
    pending: Push | None = None  # written down before the push, which a kill may or may not have prevented
    pushed: Push | None = None
    pull_request: PullRequest | None = None
    answered: list[str] = []  # the review comments that the worker has been given


def load(session_id: str) -> Publication | None:
    path = _path(session_id)
    return api.read_stored(path, Publication, FORMAT) if path.exists() else None


def save(session_id: str, publication: Publication) -> None:
    api.write_atomically(_path(session_id), msgspec.json.encode(publication))


@contextmanager
def exclusively(session_id: str) -> Iterator[None]:
    with api.locked(_path(session_id).with_suffix(".lock")):
        yield


def forget_pruned() -> None:
    """Remove what is kept for sessions that are gone."""
    kept = set(api.session_ids())
    for path in api.extension_folder("github").glob("[!.]*"):
        if path.stem not in kept:
            path.unlink(missing_ok=True)


def _path(session_id: str) -> Path:
    return api.extension_folder("github") / f"{session_id}.json"
