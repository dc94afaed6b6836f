"""The only code that changes the user's files, index or branches. Each function does all or nothing."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from dispatch_core.support import places
from dispatch_core.support.errors import Conflict, DispatchError
from dispatch_core.support.files import is_plain_file, open_private
from dispatch_core.support.text import last_lines
from dispatch_core.system.locks import locked
from dispatch_core.workspaces.changes import PATCH, ask_entries, entries
from dispatch_core.workspaces.git import Git
from dispatch_core.workspaces.repository import OWN_IDENTITY, Repository


class Landing(Struct):
    """The checkout's trees on either side of a change, which is what undoing it needs."""

    before: str
    after: str
    commit: str | None = None  # if the change was also committed on HEAD


@contextmanager
def exclusively(repository: Repository) -> Iterator[None]:
    with locked(places.state_folder("locks") / places.name_for(repository.root)):
        yield


def plan_landing(repository: Repository, before: str, after: str) -> Landing:
    """Merge a change with the checkout as it is now, in memory. Raises `Conflict`."""
    current = repository.visible_tree()
    return Landing(current, repository.transplant(before, after, onto=current))


def land(repository: Repository, landing: Landing) -> None:
    """`git apply` refuses to overwrite an ignored file, where `read-tree -u` would do so silently."""
    meant = {entry.path for entry in entries(ask_entries(repository.git, landing.before, landing.after, []))}
    with _keeping_permissions([repository.root / path for path in meant]):
        try:
            _patch(repository, landing.before, landing.after)
        except Conflict:
            _roll_back(repository, landing.before, meant)
            raise


@contextmanager
def _keeping_permissions(paths: list[Path]) -> Iterator[None]:
    """Git writes a file anew, and knows only whether it is executable. A private one would come out public."""
    modes = {path: stat.S_IMODE(path.stat().st_mode) for path in filter(is_plain_file, paths)}
    try:
        yield
    finally:
        for path in filter(is_plain_file, modes):
            mode, flipped = modes[path], (modes[path] ^ path.stat().st_mode) & stat.S_IXUSR
            if flipped:
                mode = mode & ~0o111 if mode & stat.S_IXUSR else mode | (mode & 0o444) >> 2
            with suppress(PermissionError):
                path.chmod(mode)


def _roll_back(repository: Repository, before: str, meant: set[str]) -> None:
    """Some obstacles, such as a folder of ignored files where a link must go, stop git only as it writes."""
    now = repository.visible_tree()
    if written := [entry for entry in entries(ask_entries(repository.git, before, now, [])) if entry.path in meant]:
        _patch(repository, now, repository.reverting(now, written))


def _patch(repository: Repository, before: str, after: str, *options: str) -> None:
    with repository.scratch_index() as scratch:
        path = f"{scratch.index}.patch"
        with open_private(repository.root / path, os.O_TRUNC) as file:
            repository.git.start(*PATCH, before, after, stdout=file).output()
        exact = ("--whitespace=nowarn", "--no-ignore-whitespace", "--allow-empty")
        exit_code, _, errors = repository.git.start("apply", *exact, *options, path).finish()
    if exit_code:
        raise Conflict(f"git could not write the change:\n{last_lines(errors, 6)}")


def commit_on_head(repository: Repository, before: str, after: str, message: str) -> tuple[str | None, str]:
    """HEAD, and a commit on it of this change alone, in the user's name. No branch moves."""
    git = repository.git
    head = repository.resolve("HEAD")
    onto = repository.tree(head) if head else git("mktree")
    try:
        tree = repository.transplant(before, after, onto)
    except Conflict as conflict:
        reason = "The change builds on work that is not in HEAD (uncommitted, or inside a submodule)."
        raise Conflict(f"{reason} {conflict} Apply it without a commit.", conflict.paths) from None
    if tree == onto:
        raise DispatchError("HEAD already has this change, so there is nothing to commit.")
    identity = OWN_IDENTITY if git.start("var", "GIT_COMMITTER_IDENT").finish()[0] else {}
    parent = ("-p", head) if head else ()
    signed = ("-S",) if repository.config.get("commit.gpgsign") == "true" else ()
    commit = git("commit-tree", tree, *parent, *signed, stdin=f"{message}\n".encode(), env=identity)
    repository.hand_over(commit)
    return head, commit


def land_as_commit(repository: Repository, landing: Landing, head: str | None, commit: str) -> None:
    """Update the files, the index and HEAD, keeping whatever else the user has staged or edited."""
    if any((repository.git_dir / name).exists() for name in ("MERGE_HEAD", "rebase-merge", "rebase-apply")):
        raise DispatchError("A merge or rebase is in progress. Finish it, or apply without --commit.")
    if (repository.git_dir / "index.lock").exists():
        raise DispatchError("Another git command is using the index. Let it finish, and try again.")
    old = head or repository.git("mktree")
    _patch(repository, old, commit, "--cached", "--check")
    land(repository, landing)
    _patch(repository, old, commit, "--cached")
    repository.git("update-ref", "-m", "dispatch", "HEAD", commit, head or "")


def create_branch(git: Git, name: str, commit: str) -> None:
    exit_code, _, errors = git.start("branch", "--no-track", "--", name, commit).finish()
    if exit_code:
        raise DispatchError(f"{last_lines(errors, 1).removeprefix('fatal: ')}. Choose another branch name.")
