"""The workspace's own `.git`: a full repository for the worker, which borrows the store's objects and the user's."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from dispatch_core.support.files import remove
from dispatch_core.support.secrets import holds_credential
from dispatch_core.workspaces import filters
from dispatch_core.workspaces.git_settings import config_text
from dispatch_core.workspaces.repository import EMAIL, NAME, Repository

# Without these the worker's git would see untouched files as modified, or lack objects.
CHECKOUT_SETTINGS = (
    "core.autocrlf", "core.eol", "core.filemode", "core.symlinks", "core.ignorecase", "core.precomposeunicode",
    "core.sparsecheckout", "core.attributesfile", "filter.",
)  # fmt: skip
_INHERITED = (*CHECKOUT_SETTINGS, "user.name", "user.email", "extensions.objectformat", "core.excludesfile")
_FIXED = {
    "core.repositoryformatversion": "1",
    "commit.gpgsign": "false",
    "tag.gpgsign": "false",
    "gc.auto": "0",
    "core.fsmonitor": "false",
}


def write_private_git(repository: Repository, workspace: Path, head: str, stand_in: Path, sealed: bool) -> None:
    """Written by hand: `git clone --shared` is slower, and fails on shallow and partial clones."""
    kinds = ("refs/heads", "refs/tags", "refs/remotes")
    refs = None if sealed else repository.git.start("for-each-ref", "--format=%(objectname) %(refname)", *kinds)
    git_dir = workspace / ".git"
    remove(git_dir)
    for folder in ("objects/info", "objects/pack", "refs/heads", "info"):
        (git_dir / folder).mkdir(parents=True)
    (git_dir / "HEAD").write_text(f"{head}\n")
    (git_dir / "config").write_bytes(os.fsencode(_config(repository.config, stand_in, sealed)))
    for name in ("shallow", "info/exclude", "info/attributes"):
        with suppress(FileNotFoundError):
            shutil.copyfile(repository.common_dir / name, git_dir / name)
    with suppress(FileNotFoundError):
        shutil.copyfile(repository.git_dir / "info/sparse-checkout", git_dir / "info/sparse-checkout")
    if refs:
        (git_dir / "objects/info/alternates").write_bytes(os.fsencode(repository.store.objects) + b"\n")
        (git_dir / "packed-refs").write_bytes(refs.output())
    else:
        _copy_commit(repository, head, git_dir)


def _copy_commit(repository: Repository, commit: str, git_dir: Path) -> None:
    """Give a git directory its own copy of one commit, as a clone of depth 1 has."""
    wanted = f"--shallow {commit}\n{commit}\n".encode()
    repository.git("pack-objects", "--revs", "--quiet", "--window=0", str(git_dir / "objects/pack/pack"), stdin=wanted)
    (git_dir / "shallow").write_text(f"{commit}\n")


def _config(users: dict[str, str], stand_in: Path, sealed: bool) -> str:
    promisors = tuple(key.removesuffix("promisor") for key in users if key.endswith(".promisor") and not sealed)
    replaced = tuple(f"filter.{name}." for name in filters.private_filters(users))
    inherited = {
        key: value
        for key, value in users.items()
        if key.startswith(_INHERITED + promisors) and not key.startswith(replaced) and not holds_credential(value)
    }
    settings = {"user.name": NAME, "user.email": EMAIL} | inherited | filters.stand_in_settings(users, stand_in)
    return config_text((settings | _FIXED).items())
