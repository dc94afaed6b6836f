"""Moving a change from the files that a worker saw to a commit that may be pushed."""

from dispatch_core import api, command


def changed_paths(repository: api.Repository, before: str, after: str) -> set[str]:
    return set(_changes(repository, before, after))


def is_ancestor(repository: api.Repository, earlier: str, later: str) -> bool:
    return repository.git.start("merge-base", "--is-ancestor", earlier, later).finish()[0] == 0


def replay(repository: api.Repository, before: str, after: str, onto: str, obstacle: str) -> str:
    """Return the tree of `onto` with the change merged in. `obstacle` explains a conflict, and says what to do."""
    try:
        tree = repository.transplant(before, after, onto)
    except api.Conflict as conflict:
        raise api.Conflict(f"{conflict} {obstacle}", conflict.paths) from None
    # Git follows renames, and would put an edit into a file that the patch and its hazards never named.
    if others := sorted(changed_paths(repository, onto, tree) - changed_paths(repository, before, after)):
        raise api.Conflict(
            f"The change would land in {command.name_some(others)}, which was renamed. {obstacle}", others
        )
    return tree


def refuse_uncommitted(repository: api.Repository, start: str, work: api.Record, parent: str, commit: str) -> None:
    """Refuse a commit that holds one of the user's uncommitted files, which a worker may copy or a hook may add."""
    assert work.base
    assert work.commit
    theirs = _changes(repository, start, work.base)
    workers = changed_paths(repository, work.base, work.commit)
    committed = set(repository.git("ls-tree", "-r", "--object-only", parent).split())
    empty = repository.git("hash-object", "--stdin")
    private = {blob for blob in theirs.values() if blob.strip("0")} - committed - {empty}
    pushed = _changes(repository, parent, commit)
    if leaks := [path for path, blob in pushed.items() if blob in private or (path in theirs and path not in workers)]:
        raise api.Conflict(
            f"{command.name_some(leaks)} would give away a file that you have not committed. "
            f"Have the worker take it out with `dispatch resume {work.id}`, or apply the work and push it yourself.",
            leaks,
        )


def _changes(repository: api.Repository, before: str, after: str) -> dict[str, str]:
    """Map each changed path to its new object, whose id is all zeros if it was deleted."""
    items = repository.git.start("diff-tree", "-r", "-z", "--no-renames", "--no-abbrev", before, after).items()
    return {path: entry.split()[3] for entry, path in zip(items[::2], items[1::2], strict=True)}
