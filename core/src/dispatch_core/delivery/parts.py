"""Committing a result part by part, as one commit for each task of a plan."""

from collections.abc import Sequence

from msgspec import Struct

from dispatch_core.delivery.aside import MadeCommit, commit_aside
from dispatch_core.support.errors import Conflict, DispatchError
from dispatch_core.support.text import one_line
from dispatch_core.workspaces.repository import Repository


class Part(Struct, kw_only=True):
    """One of the changes that a job's result was merged from."""

    name: str
    message: str
    before: str  # a commit, as is `after`
    after: str
    outcome: str
    worker: str | None  # None for a shell step
    holds_key: bool = False  # one that its worker was given


def commit_all_but_last(
    repository: Repository, parts: Sequence[Part], parent: str, no_verify: bool
) -> tuple[list[MadeCommit], Part]:
    """Commit the parts on `parent` in order, and move no ref. Also returns the last part that changes anything.

    The caller commits the whole result with that part's message. So the commits end at the files that were verified.
    """
    if leaking := next((part for part in parts if part.holds_key), None):
        raise DispatchError(
            f"The work of {one_line(leaking.name)} holds a key that its worker was given, and a commit of its own "
            "would keep that in your history. Make one commit instead."
        )
    changes, tree = [], repository.tree(parent)
    for part in parts:
        try:
            next_tree = repository.transplant(part.before, part.after, tree)
        except Conflict as conflict:
            reason = f"The work of {one_line(part.name)} cannot be a commit of its own."
            raise Conflict(f"{reason} {conflict} Make one commit instead.", conflict.paths) from None
        if next_tree != tree:
            tree = next_tree
            changes.append((part, tree))
    made: list[MadeCommit] = []
    for part, tree in changes[:-1]:
        made.append(commit_aside(repository, tree, made[-1].id if made else parent, part.message, no_verify=no_verify))
    return made, changes[-1][0] if changes else parts[-1]
