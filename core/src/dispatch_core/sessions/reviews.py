"""What reviewers have said of a session's work, and what that means for the work as it stands.

A review may end while the session runs another turn, so this log is written without the session's lock.
"""

from collections.abc import Collection
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dispatch_core.sessions.record import Rejection
from dispatch_core.sessions.store import Session
from dispatch_core.support.files import write_atomically
from dispatch_core.system.locks import locked


class Entry(Struct):
    kind: Literal["required", "rejected", "approved"]
    turn: int = 0
    tree: str | None = None  # the files that the reviewer saw
    rejection: Rejection | None = None
    command: str | None = None  # asks for another review; `{id}` stands for the session's


class Standing(Struct):
    """What keeps the work from being accepted."""

    rejection: Rejection | None = None
    awaits_review: bool = False
    command: str | None = None


def read_log(session: Session) -> list[Entry]:
    try:
        data = (session.folder / "reviews.json").read_bytes()
    except FileNotFoundError:
        return []
    try:
        return msgspec.json.decode(data, type=list[Entry])
    except (msgspec.DecodeError, UnicodeError):  # it may have held a rejection
        return [Entry("required")]


def add_to_log(session: Session, *entries: Entry) -> None:
    with locked(session.folder / "reviews.lock"):
        write_atomically(session.folder / "reviews.json", msgspec.json.encode([*read_log(session), *entries]))


def standing(log: list[Entry], tree: str | None, lineage: Collection[int]) -> Standing:
    """Say how the files `tree` stand, which the work reached through the turns in `lineage`.

    The latest review of these very files decides. Other files need an approval of a turn that they build on, given
    after the latest rejection.
    """
    same_files = [entry for entry in log if tree and entry.tree == tree]
    if same_files:
        return Standing(same_files[-1].rejection)
    for entry in reversed(log):
        if entry.kind == "required":
            return Standing(awaits_review=True, command=entry.command)
        if entry.rejection:
            return Standing(replace(entry.rejection, is_reworked=True), command=entry.command)
        if entry.turn in lineage:
            break
    return Standing()
