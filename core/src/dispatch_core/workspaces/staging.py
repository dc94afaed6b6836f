"""Turning a folder into a git tree, through an index of our own."""

import os
from collections.abc import Callable, Sequence

from msgspec import Struct

from dispatch_core.support.files import restore_access
from dispatch_core.workspaces.git import Git, GitError, joined, separated
from dispatch_core.workspaces.letter_case import ask_about_case, follow_case_renames
from dispatch_core.workspaces.limits import past_the_limits
from dispatch_core.workspaces.listing import Listing, really_modified
from dispatch_core.workspaces.tool_files import holds_dependencies, is_never_recorded


class Staged(Struct):
    tree: str
    added: list[str]  # the files that are new, or may have changed, since the index was last brought up to date
    too_large: list[str]  # what was left out, or left as it had been, for being past the limits


def stage(
    git: Git, *, since: str | None = None, leave_out: Sequence[str] = (), closed: Sequence[str] = (), ours: bool = False
) -> Staged:
    """Record every file that git does not ignore.

    Submodules and nested repositories, but for those in `closed`, are recorded as plain folders, so that a change
    inside one is captured, merged and applied like any other. `ours` allows repairing permissions and links.
    A file of the commit `since` that has grown too large is recorded as it was there.
    """
    listing = _prepared_listing(git, closed)
    is_left_out = _covered_by(git, leave_out if listing.untracked else ())
    new = [path for path in listing.untracked if not (is_left_out(path) or is_never_recorded(path))]
    too_large = past_the_limits(git.folder, new)
    if since:
        too_large += really_modified(git, past_the_limits(git.folder, listing.touched))
    is_excluded = _covered_by(git, [*closed, *too_large])
    added = [path for path in (*listing.touched, *new) if not is_excluded(path)]
    if ours:
        _make_links_relative(git, added)

    complaints, has_failed = _update_index(git, listing.deleted, added)
    if ours and "Permission denied" in listing.complaints + complaints:
        restore_access(git.folder)
        return stage(git, since=since, leave_out=leave_out, closed=closed)
    if has_failed:
        raise GitError(f"git could not record the files: {complaints.strip()[-400:]}")
    return Staged(git("write-tree"), added, too_large)


def _prepared_listing(git: Git, closed: Sequence[str]) -> Listing:
    """List the changes, after mending whatever in the index would keep git from seeing one."""
    case_setting = ask_about_case(git)
    listing = Listing(git)
    had_marks = _notice_hidden_edits(git, listing)
    if follow_case_renames(git, case_setting) or had_marks:
        listing = Listing(git)
    while _open_nested(git, listing, closed):
        listing = Listing(git)
    return listing


def _update_index(git: Git, deleted: list[str], added: list[str]) -> tuple[str, bool]:
    """Record these paths alone, as `git add` would look at every file again. Says what went wrong, if anything."""
    if deleted:
        git("update-index", "--force-remove", "-z", "--stdin", stdin=joined(deleted))
    if not added:
        return "", False
    options = ("--add", "--remove", "--replace", "-z", "--stdin")
    exit_code, _, complaints = git.start("update-index", *options, stdin=joined(added)).finish()
    # It passes over a name that git cannot hold, such as `.GIT`, and that file would be lost.
    return complaints.replace("Ignoring path", "invalid path"), bool(exit_code) or "Ignoring path" in complaints


def _covered_by(git: Git, entries: Sequence[str]) -> Callable[[str], bool]:
    """A test for whether a path is one of `entries`, or lies in a folder among them that has no closing slash."""
    paths = set(entries)
    folders = tuple(f"{path}/" for path in paths if not path.endswith("/") and os.path.isdir(git.folder / path))
    return lambda path: path in paths or path.startswith(folders)


def _make_links_relative(git: Git, paths: list[str]) -> None:
    """Make links into the workspace relative. An absolute one would pass verify, and dangle once it is applied."""
    for path in paths:
        link = f"{git.folder}/{path}"
        if os.path.islink(link) and (target := os.readlink(link)).startswith(f"{git.folder}/"):
            os.unlink(link)
            os.symlink(os.path.relpath(target, os.path.dirname(link)), link)


def unrecorded(git: Git, paths: list[str]) -> list[str]:
    """From a listing by `ls-files --others --directory`, the paths under which no new file could be recorded.

    Git also lists a folder that merely holds nothing else yet. That is opened up, and kept as `folder/`.
    """
    found: list[str] = []
    while paths:
        folders = [path for path in paths if path.endswith("/") and not holds_dependencies(git.folder / path)]
        open_folders = set(folders) - _ignored_among(git, folders)
        open_folders = {path for path in open_folders if not past_the_limits(git.folder, [path])}
        found += [path if path in open_folders else path.rstrip("/") for path in paths]
        paths = [
            f"{folder}{entry.name}/" if entry.is_dir(follow_symlinks=False) else f"{folder}{entry.name}"
            for folder in open_folders
            for entry in os.scandir(git.folder / folder)
        ]
    return found


def _ignored_among(git: Git, paths: list[str]) -> set[str]:
    if not paths:
        return set()
    _, ignored, _ = git.start("check-ignore", "-z", "--stdin", stdin=joined([f"./{path}" for path in paths])).finish()
    return {path.removeprefix("./") for path in separated(ignored)}


def fill_submodules(git: Git) -> list[str]:
    """Replace the index's submodules with the files that the work tree has for them, and name them."""
    filled: list[str] = []
    while opened := _open_nested(git, Listing(git, with_changes=False)):
        filled += opened
    if filled:
        git("add", "--all", "--sparse", "--", *(f":(literal){path}" for path in filled))
    return filled


def _notice_hidden_edits(git: Git, listing: Listing) -> bool:
    """Clear the marks assume-unchanged and skip-worktree, which hide edits from git. Says whether there were any."""
    marked = listing.marked()
    assumed = [path for tag, path in marked if tag.islower()]
    skipped = [path for tag, path in marked if tag in "sS" and os.path.lexists(git.folder / path)]
    for flag, paths in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
        if paths:
            git("update-index", flag, "-z", "--stdin", stdin=joined(paths))
    return bool(assumed or skipped)


def _open_nested(git: Git, listing: Listing, closed: Sequence[str] = ()) -> list[str]:
    """Make git enter the nested repositories of a listing, and return their paths.

    It enters any folder that has an index entry below it; the placeholder then reads as deleted.
    """
    submodules = [path for path in listing.filled_submodules() if path not in closed]
    nested = submodules + [path[:-1] for path in listing.untracked if path.endswith("/")]
    if not nested:
        return []
    empty = git("hash-object", "-w", "--stdin")
    entries = []
    for path in nested:
        entries += [f"0 {'0' * len(empty)}\t{path}", f"100644 {empty}\t{path}/.dispatch-{os.urandom(8).hex()}"]
        if path in submodules and (git.folder / path / ".git").exists():
            # Its own list, since the outer repository may ignore files that the submodule tracks.
            _, tracked, _ = Git(git.folder / path).start("ls-files", "-z", "--stage").finish()
            entries += [entry.replace("\t", f"\t{path}/", 1) for entry in separated(tracked)]
    git("update-index", "-z", "--index-info", stdin=joined(entries))
    return nested
