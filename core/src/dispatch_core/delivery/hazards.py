"""What in a patch could act on the user once it is applied: files that run by themselves, and links that lead out."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from dispatch_core.delivery.blobs import beginnings
from dispatch_core.delivery.scripts import hooks_folder, paths_run_by, words_that_may_run
from dispatch_core.delivery.self_running import why_it_runs
from dispatch_core.toolchain.registry import installed
from dispatch_core.workspaces.changes import LINK, SUBMODULE, Entry
from dispatch_core.workspaces.git import Git
from dispatch_core.workspaces.repository import Repository
from dispatch_core.workspaces.tree_files import as_text

_COMMAND_SETTINGS = r"(filter|diff|merge)\..+\.(clean|smudge|process|textconv|command|driver)"
_MOST_LINKS = 40  # followed in a row, as in the kernel


def _versions(git: Git, one: Entry) -> tuple[bytes, bytes]:
    content = beginnings(git, [one.old_object, one.new_object])
    return content[one.old_object], content[one.new_object]


def named_by_toolchains(git: Git, changed: list[Entry]) -> dict[str, str]:
    by_path = {one.path: one for one in changed}

    def versions(path: str) -> tuple[str, str]:
        before, after = _versions(git, by_path[path])
        return as_text(before), as_text(after)

    reasons: dict[str, str] = {}
    for found in installed().call("delivery", "dispatch_self_running", paths=list(by_path), versions=versions):
        reasons |= found
    return reasons


def running_by_themselves(repository: Repository, changed: list[Entry]) -> dict[str, str]:
    """Return each changed file that some program runs unasked, with a few words on why."""
    reasons = named_by_toolchains(repository.git, changed)
    hooks = hooks_folder(repository)
    set_up_here = _run_in_this_checkout(repository, hooks)
    links = _links_at_the_top(repository.root)
    in_hooks = f"{os.path.relpath(hooks, repository.root)}/"
    for one in changed:
        places = [one.path]
        for name, target in links.items():
            if f"{one.path}/".startswith(f"{target}/"):
                places.append(name + one.path.removeprefix(target))
        if one.new_mode == LINK:
            places.append(f"{one.path}/hooks/any")  # it may stand for a whole folder of settings
        for place in places:
            reason = why_it_runs(place, partial(_versions, repository.git, one)) or set_up_here.get(place.casefold())
            if reason:
                reasons.setdefault(one.path, reason)
        if one.path.startswith(in_hooks):
            reasons.setdefault(one.path, "git hook")
        if one.new_mode == SUBMODULE:
            reasons.setdefault(one.path, "git settings")
    return reasons


def _links_at_the_top(root: Path) -> dict[str, str]:
    """Map each link in the checkout's top folder to where it leads. Settings are often such links."""
    links = (entry for entry in os.scandir(root) if entry.is_symlink())
    return {link.name: os.path.relpath(os.path.realpath(link), root) for link in links}


def _run_in_this_checkout(repository: Repository, hooks: Path) -> dict[str, str]:
    """Return the paths, case-folded, that the user's own hooks, git settings and `.envrc` lead to."""
    root = repository.root
    reasons = dict.fromkeys(paths_run_by(root / ".envrc", root), "runs on entering the folder")
    for key, value in repository.config.items():
        if re.fullmatch(_COMMAND_SETTINGS, key):
            for word in words_that_may_run(value):
                reasons[os.path.relpath(root / word, root).casefold()] = "run by your git settings"
        elif re.fullmatch(r"include(if\..+)?\.path", key):
            reasons[os.path.relpath(repository.common_dir / value, root).casefold()] = "git settings"
    with suppress(OSError):
        for hook in hooks.iterdir():
            if hook.suffix != ".sample" and os.access(hook, os.X_OK):
                reasons |= dict.fromkeys(paths_run_by(hook, root), "git hook")
    return reasons


def links_leading_out(git: Git, changed: list[Entry], result: str) -> list[str]:
    """Return the new or changed links that lead out of the project, or into its `.git`."""
    new_links = [one.path for one in changed if one.new_mode == LINK]
    if not new_links:
        return []
    entries = (entry.split("\t", 1) for entry in git.start("ls-tree", "-r", "-z", "--full-tree", result).items())
    blobs = {path: facts.split()[2] for facts, path in entries if facts.startswith(LINK)}
    content = beginnings(git, list(blobs.values()))
    targets = {path.casefold(): os.fsdecode(content[blob]) for path, blob in blobs.items()}
    return [path for path in new_links if _leads_out(path, targets)]


def _leads_out(link: str, targets: dict[str, str]) -> bool:
    reached: list[str] = []
    ahead = link.split("/")
    followed = 0
    while ahead and followed < _MOST_LINKS:
        name = ahead.pop(0)
        if name.casefold() == ".git" or (name == ".." and not reached):
            return True
        if name == "..":
            reached.pop()
        elif (target := targets.get("/".join([*reached, name]).casefold())) is not None:
            if target.startswith("/"):
                return True
            ahead, followed = target.split("/") + ahead, followed + 1
        elif name not in ("", "."):
            reached.append(name)
    return False


def is_named(path: str, patterns: Iterable[str], folder: str) -> bool:
    """Whether one of `--only`'s patterns shows that the user meant this file to change.

    That takes its own path, or a hidden folder that holds it. `src` or `*.json` say nothing about it.
    """
    for pattern in patterns:
        named = os.path.normpath(os.path.join(folder, pattern.lstrip("/")))
        fixed = re.sub(r"/?[^/]*[*?\[].*", "", named)
        is_hidden = any(part.startswith(".") and part != "." for part in fixed.split("/"))
        if path == named or (is_hidden and path.startswith(f"{fixed}/")):
            return True
    return False
