"""What is remembered of a pull request, under its work's key, so that the next `dispatch pr` updates it."""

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
    session: str | None = None  # that held the work
    work_base: str
    work_commit: str
    onto: str  # the tree that the work was replayed on
    tree: str  # and the result of that, before any hook or anyone else's commit
    workers_message: str
    parts: list[str] = []  # the commit of each task of a plan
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


def key_of(record: api.Record) -> str:
    """Return what the work's pull request is kept under. Each run of a plan has a new result, and all share a tag."""
    return record.tags.get("work", record.id)


def load(key: str) -> Publication | None:
    path = _path(key)
    return api.read_stored(path, Publication, FORMAT) if path.exists() else None


def save(key: str, publication: Publication) -> None:
    api.write_atomically(_path(key), msgspec.json.encode(publication))


@contextmanager
def exclusively(key: str) -> Iterator[None]:
    with api.locked(_path(key).with_suffix(".lock")):
        yield


def forget_pruned() -> None:
    """Remove what is kept for sessions that are gone."""
    kept = set(api.session_ids())
    for path in api.extension_folder("github").glob("[!.]*"):
        is_of_a_plan = "-" in path.stem
        if path.stem not in kept and not (is_of_a_plan and api.sessions(tags={"work": path.stem}, limit=1)):
            path.unlink(missing_ok=True)


def _path(key: str) -> Path:
    return api.extension_folder("github") / f"{key}.json"
