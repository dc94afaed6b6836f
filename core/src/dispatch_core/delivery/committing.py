"""Making a commit as `git commit` would, with the user's hooks, identity and signature. No branch moves here."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from dispatch_core.delivery.commit_hooks import Hooks
from dispatch_core.delivery.users_git import NO_HOOKS, UsersGit
from dispatch_core.support.errors import Conflict, DispatchError
from dispatch_core.support.files import is_inside
from dispatch_core.support.text import last_lines
from dispatch_core.workspaces.repository import OWN_IDENTITY, Repository


class CommitRefused(DispatchError):
    """A hook said no, or the commit could not be signed."""

    exit_code = 1


class Draft(Struct):
    """A commit that is yet to be made."""

    parent: str | None
    content: str  # a commit of ours with the same parent and tree
    message: str
    hooks: Hooks
    follows: str | None = None  # HEAD, if commits that are on no branch yet lie between it and `parent`

    @property
    def head(self) -> str | None:
        return self.follows or self.parent


def draft_commit(repository: Repository, base: str, result: str, message: str, hooks: Hooks) -> Draft:
    """Put the change from `base` to `result`, and nothing else, on HEAD."""
    head = repository.resolve("HEAD")
    onto = repository.tree(head) if head else repository.git("mktree")
    try:
        tree = repository.transplant(base, result, onto)
    except Conflict as conflict:
        reason = "The change builds on work that is not in HEAD (uncommitted, or inside a submodule)."
        raise Conflict(f"{reason} {conflict} Apply it without a commit.", conflict.paths) from None
    if tree == onto:
        raise DispatchError("HEAD already has this change, so there is nothing to commit.")
    return Draft(head, repository.commit(tree, *filter(None, [head])), message, hooks)


def commit_in_checkout(repository: Repository, draft: Draft) -> str:
    """Make the commit once the files have landed. Hooks see an index that holds it alone, as with `commit --only`."""
    repository.copy_to_own_git(draft.content)
    with repository.copied_index() as scratch:
        git = UsersGit(repository.root, {"GIT_INDEX_FILE": str(scratch.index)})
        git(*NO_HOOKS, "read-tree", "--reset", draft.content)
        if draft.hooks.to_run:
            git.run(*NO_HOOKS, "update-index", "-q", "--refresh")
        return _commit(git, draft)


def commit_elsewhere(
    repository: Repository, draft: Draft, ref: str | None, folder: Path
) -> tuple[str, UsersGit | None]:
    """Make the commit for a new branch, or for none, and return it with the checkout that its hooks ran in.

    Hooks read the files and may rewrite them, so they get a linked worktree in `folder`, which the caller removes.
    """
    repository.copy_to_own_git(draft.content)
    if not draft.hooks.to_run:
        with repository.scratch_index() as scratch:
            git = UsersGit(repository.root, {"GIT_INDEX_FILE": str(scratch.index)})
            git(*NO_HOOKS, "read-tree", draft.content)
            return _commit(git, draft), None

    checkout = folder / repository.root.name
    UsersGit(repository.root)(*NO_HOOKS, "worktree", "add", "--quiet", "--detach", str(checkout), draft.content)
    git = UsersGit(checkout)
    if draft.parent and ref:
        git(*NO_HOOKS, "update-ref", "-m", "branch: Created from HEAD", ref, draft.parent, "")
    elif draft.parent:
        git(*NO_HOOKS, "update-ref", "--no-deref", "HEAD", draft.parent)
    if ref:
        git(*NO_HOOKS, "symbolic-ref", "HEAD", ref)
    # The tools that hooks run, and often the hooks themselves, are among the files that git does not track.
    for path in repository.git.start("ls-files", "-z", "--others", "--directory").items():
        path = path.rstrip("/")
        if (checkout / path).parent.resolve() == (checkout / path).parent and not is_inside(checkout, path):
            with suppress(FileNotFoundError, NotADirectoryError):
                (checkout / path).symlink_to(repository.root / path)
    return _commit(git, draft), git


def _commit(git: UsersGit, draft: Draft) -> str:
    _run_hook(git, draft, "pre-commit")
    message = f"{draft.message}\n".encode()
    if {"prepare-commit-msg", "commit-msg"}.intersection(draft.hooks.to_run):
        file = git.folder / git("rev-parse", "--git-path", "COMMIT_EDITMSG")
        file.write_bytes(message)
        _run_hook(git, draft, "prepare-commit-msg", [str(file), "message"])
        _run_hook(git, draft, "commit-msg", [str(file)])
        message = file.read_bytes()
    cleanup = git.run("config", "commit.cleanup")[1]
    if cleanup != "verbatim":
        options = ["--strip-comments"] if cleanup == "strip" else []
        message = f"{git('stripspace', *options, stdin=message)}\n".encode(errors="surrogateescape")
    if not message.strip():
        raise CommitRefused("The commit message is empty. Give one with -m.")

    tree = git(*NO_HOOKS, "write-tree")  # with whatever the hooks have staged
    options = ["-p", draft.parent] if draft.parent else []
    if git("config", "--type=bool", "--default=false", "commit.gpgsign") == "true":
        options.append("-S")
    has_identity = git.run("var", "GIT_COMMITTER_IDENT")[0] == 0
    author = git if has_identity else UsersGit(git.folder, OWN_IDENTITY)
    exit_code, commit, errors = author.run("commit-tree", tree, *options, stdin=message)
    if exit_code:
        raise CommitRefused(f"git could not make the commit:\n{last_lines(errors, 6)}")
    return commit


def _run_hook(git: UsersGit, draft: Draft, name: str, arguments: Sequence[str] = ()) -> None:
    if name not in draft.hooks.to_run:
        return
    in_hook = UsersGit(git.folder, {**git.env, "GIT_EDITOR": ":"})
    hooks_path = f"core.hooksPath={draft.hooks.folder}"
    exit_code, stdout, stderr = in_hook.run("-c", hooks_path, "hook", "run", "--ignore-missing", name, "--", *arguments)
    if exit_code:
        said = last_lines(stdout + stderr, 15)
        raise CommitRefused(f"Your {name} hook refused the commit. --no-verify skips it.\n{said}".rstrip())


def run_post_commit(git: UsersGit, draft: Draft) -> None:
    with suppress(CommitRefused):  # as in git, it cannot change the outcome
        _run_hook(git, draft, "post-commit")
