"""The user's repository. dispatch reads it, and keeps the commits that it makes in a store of its own."""

import os
import shlex
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core.support import places
from dispatch_core.support.errors import Conflict, DispatchError
from dispatch_core.support.files import remove
from dispatch_core.support.text import last_lines, name_some
from dispatch_core.workspaces.changes import Entry
from dispatch_core.workspaces.git import Confine, Git, GitError, Pending, joined
from dispatch_core.workspaces.old_refs import move_old_refs
from dispatch_core.workspaces.staging import fill_submodules, stage
from dispatch_core.workspaces.store import Store, store_for

NAME, EMAIL = "dispatch", "dispatch@localhost"
OWN_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", NAME), ("EMAIL", EMAIL))
}


def ask_location(folder: Path) -> Pending:
    questions = ("--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format")
    return Git(folder).start("rev-parse", "--path-format=absolute", *questions)


class Repository(Struct, dict=True):
    root: Path
    git_dir: Path
    common_dir: Path
    object_format: str | None = None  # None: git is asked
    store_path: Path | None = None  # None: the store that belongs to `common_dir`

    @classmethod
    def find(cls, folder: Path, asked: Pending | None = None) -> "Repository | None":
        """The repository whose work tree holds `folder`, or None outside git."""
        exit_code, stdout, stderr = (asked or ask_location(folder)).finish()
        if "not a git repository" in stderr:
            return None
        if exit_code:
            raise GitError(f"git cannot work in {folder}: {last_lines(stderr, 5)}\nRun from a working checkout.")
        *paths, object_format = os.fsdecode(stdout).splitlines()
        if len(paths) != 3:
            raise GitError("This git is too old. Install git 2.38 or later.")
        root, git_dir, common_dir = (Path(path).resolve() for path in paths)
        return cls(root, git_dir, common_dir, object_format)

    def create(self) -> None:
        """Make the git directory, for a folder that is outside git and is tracked in one of ours."""
        Git(self.root)("init", "--quiet", "--bare", "--template=", str(self.git_dir))
        self.own_git("config", "core.bare", "false")

    def exists(self) -> bool:
        return self.root.is_dir() and self.git_dir.is_dir()

    @property
    def own_git(self) -> Git:
        """Git as the user runs it, which knows none of dispatch's commits until `copy_to_own_git`."""
        return Git(self.root, self.git_dir)

    @property
    def git(self) -> Git:
        """Git in the checkout, which reads the user's objects and the store's, and writes to the store."""
        return Git(self.root, self.git_dir, objects=self.store.objects)

    @cached_property
    def store(self) -> Store:
        """The store, made if it is missing."""
        shared = Git(self.common_dir, self.common_dir)  # it outlives a linked worktree
        object_format = self.object_format
        if not object_format:
            object_format = shared("rev-parse", "--show-object-format") if self.common_dir.is_dir() else "sha1"
        store = Store(self.store_path or store_for(self.common_dir, object_format))
        if not self.common_dir.is_dir():
            return store
        if store.exists():
            store.borrow_from(self.common_dir / "objects")
            return store
        with store.creating(object_format):
            store.borrow_from(self.common_dir / "objects")
            move_old_refs(store, replace(shared, objects=store.objects))
        return store

    def moved_to(self, other: "Repository") -> "Repository | None":
        """This repository at the place of `other`, with the store that it had, if the two are of one kind."""
        if not self.store.exists():
            return other  # format 1's refs moved with it
        if self.object_format not in (None, other.object_format):
            return None
        return replace(other, store_path=self.store.path)

    @cached_property
    def config(self) -> dict[str, str]:
        entries = (entry.partition("\n") for entry in self.own_git.start("config", "-z", "--list").items())
        return {key: value if newline else "true" for key, newline, value in entries}

    def resolve(self, revision: str) -> str | None:
        """The commit that `revision` names."""
        asked = self.git.start("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        exit_code, commit, _ = asked.finish()
        return None if exit_code else commit.decode().strip()

    def commit_named(self, revision: str) -> str:
        """Like `resolve`, for what a user typed."""
        if not (commit := self.resolve(revision)):
            raise DispatchError(f"'{revision}' is not a commit in {self.root}. Give a branch, tag or commit id.")
        return commit

    def tree(self, commit: str) -> str:
        return self.git("rev-parse", f"{commit}^{{tree}}")

    def commit(self, tree: str, *parents: str, message: str = "dispatch") -> str:
        links = (word for parent in parents for word in ("-p", parent))
        return self.git("commit-tree", tree, *links, stdin=message.encode(), env=OWN_IDENTITY)

    @contextmanager
    def scratch_index(self, confine: Confine | None = None) -> Iterator[Git]:
        """Git in the checkout with an empty index, so that the user's own is never written."""
        folder = places.state_folder("work") / f".index-{os.urandom(6).hex()}"
        folder.mkdir()
        try:
            yield replace(self.git, index=folder / "index", confine=confine)
        finally:
            remove(folder)

    @contextmanager
    def copied_index(self, confine: Confine | None = None) -> Iterator[Git]:
        with self.scratch_index(confine) as git:
            with suppress(FileNotFoundError):
                # With its time, by which git knows which entries to distrust.
                shutil.copy2(self.git_dir / "index", str(git.index))
            yield git

    def visible_tree(self) -> str:
        """The checkout as the user sees it, uncommitted and untracked files included."""
        with self.copied_index() as git:
            return stage(git).tree

    def snapshot(self, on_left_out: Callable[[list[str]], None] | None = None) -> str:
        """A commit of the checkout as the user sees it. Pin it to keep it for longer than a day."""
        asked = self.git.start("rev-parse", "--revs-only", "HEAD", "HEAD^{tree}")
        with self.copied_index() as git:
            staged = stage(git)
        if staged.too_large and on_left_out:
            on_left_out(staged.too_large)
        head = asked.text().split()  # nothing before the first commit
        if staged.tree in head:
            return head[0]
        return self.commit(staged.tree, *head[:1], message="dispatch: uncommitted work")

    def starting_point(self, revision: str) -> tuple[str, list[str]]:
        """The commit for `revision`, and the submodules that had to be filled in from the checkout."""
        commit = self.commit_named(revision)
        if not (self.root / ".gitmodules").exists():
            return commit, []
        with self.scratch_index() as git:
            git("read-tree", commit)
            filled = fill_submodules(git)
            return (self.commit(git("write-tree"), commit) if filled else commit), filled

    def pin(self, name: str, commit: str, parent: str | None = None) -> None:
        """Keep a commit in the store, as `refs/dispatch/NAME`, with all that it needs."""
        self.store.pin(name, commit, self.git, parent)

    def unpin(self, prefix: str) -> None:
        self.store.unpin(prefix)

    def how_to_fetch(self, name: str) -> str:
        """The command that brings a pinned commit into the user's repository."""
        return f"git fetch {shlex.quote(str(self.store.path))} refs/dispatch/{name}"

    def copy_to_own_git(self, commit: str) -> None:
        """Copy a commit's objects to the user's repository, so that a branch or the index may name them."""
        import tempfile

        with tempfile.TemporaryFile(dir=self.store.path) as pack:
            wanted = f"{commit}\n--not\n" + self.own_git("rev-parse", "--revs-only", "HEAD")
            self.git.start("pack-objects", "--revs", "--stdout", "--quiet", stdin=wanted.encode(), stdout=pack).output()
            pack.seek(0)
            self.own_git.start("unpack-objects", "-q", stdin=pack).output()

    def reverting(self, content: str, changes: list[Entry]) -> str:
        """The tree of `content` with these paths as they were before their change."""
        with self.scratch_index() as git:
            git("read-tree", content)
            lines = [f"{entry.old_mode} {entry.old_object}\t{entry.path}" for entry in changes]
            git("update-index", "-z", "--index-info", stdin=joined(lines))
            return git("write-tree")

    def merge(self, ours: str, theirs: str) -> str:
        """The tree of two commits merged. Raises `Conflict`."""
        asked = ("--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
        exit_code, stdout, stderr = self.git.start("merge-tree", *asked, env=OWN_IDENTITY).finish()
        if not stdout:
            raise GitError(f"git merge-tree, which needs git 2.38 or later, failed: {last_lines(stderr, 3)}")
        tree, *conflicts = stdout.decode(errors="backslashreplace").split("\0")[:-1]
        if exit_code:
            raise Conflict(f"The changes conflict in {name_some(conflicts, 10)}.", conflicts)
        return tree

    def transplant(self, before: str, after: str, onto: str) -> str:
        """The tree `onto` with the change from `before` to `after` merged in. Each is a tree or a commit."""
        ancestor = self.commit(f"{before}^{{tree}}")
        return self.merge(self.commit(f"{onto}^{{tree}}", ancestor), self.commit(f"{after}^{{tree}}", ancestor))
