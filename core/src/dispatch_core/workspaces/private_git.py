"""The workspace's own `.git`: a full repository for the worker, which borrows the store's objects and the user's."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from dispatch_core.support.files import remove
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


def write_private_git(repository: Repository, workspace: Path, head: str) -> None:
    """Written by hand: `git clone --shared` is slower, and fails on shallow and partial clones."""
    kinds = ("refs/heads", "refs/tags", "refs/remotes")
    refs = repository.git.start("for-each-ref", "--format=%(objectname) %(refname)", *kinds)
    git_dir = workspace / ".git"
    remove(git_dir)
    for folder in ("objects/info", "refs/heads", "info"):
        (git_dir / folder).mkdir(parents=True)
    (git_dir / "objects/info/alternates").write_bytes(os.fsencode(repository.store.objects) + b"\n")
    (git_dir / "HEAD").write_text(f"{head}\n")
    (git_dir / "config").write_bytes(os.fsencode(_config(repository.config)))
    for name in ("shallow", "info/exclude", "info/attributes"):
        with suppress(FileNotFoundError):
            shutil.copyfile(repository.common_dir / name, git_dir / name)
    with suppress(FileNotFoundError):
        shutil.copyfile(repository.git_dir / "info/sparse-checkout", git_dir / "info/sparse-checkout")
    (git_dir / "packed-refs").write_bytes(refs.output())


def _config(users: dict[str, str]) -> str:
    promisors = tuple(key.removesuffix("promisor") for key in users if key.endswith(".promisor"))
    inherited = {key: value for key, value in users.items() if key.startswith(_INHERITED + promisors)}
    lines = []
    for key, value in ({"user.name": NAME, "user.email": EMAIL} | inherited | _FIXED).items():
        section, *middle, name = key.split(".")
        subsection = f" {_quoted('.'.join(middle))}" if middle else ""
        lines.append(f"[{section}{subsection}]\n\t{name} = {_quoted(value)}\n")
    return "".join(lines)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
