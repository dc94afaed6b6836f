"""Keeping the line endings of the user's files, which git forgets under `core.autocrlf` and the `text` attribute.

A file's endings are written as runs: so many lines with LF, then so many with CRLF, then LF again, and so on.
"""

import os
import re
import shutil
import stat
from collections.abc import Collection, Iterator, Mapping
from itertools import chain, cycle, groupby, repeat
from pathlib import Path

from dispatch_core.support.files import MEGABYTE, is_inside
from dispatch_core.workspaces.git import Git, joined

Runs = list[int]

_LF, _CRLF = b"\n", b"\r\n"
_ENDING = re.compile(rb"\r?\n")
_MOST_PATHSPECS = 200  # beyond this, listing every file is quicker than matching them


def _blocks(path: Path) -> Iterator[bytes]:
    """Yield the file in pieces that never part a CR from its LF."""
    with path.open("rb") as file:
        while block := file.read(MEGABYTE):
            if block.endswith(b"\r"):
                block += file.read(1)
            yield block


def _extend(runs: Runs, ending: bytes, count: int) -> None:
    last_is_crlf = len(runs) % 2 == 0
    if last_is_crlf == (ending == _CRLF):
        runs[-1] += count
    elif count:
        runs.append(count)


def _spelled_out(runs: Runs) -> Iterator[bytes]:
    return chain.from_iterable(map(repeat, cycle((_LF, _CRLF)), runs))


def _usual(runs: Runs) -> bytes:
    return _CRLF if sum(runs[1::2]) > sum(runs[::2]) else _LF


def _is_mixed(runs: Runs) -> bool:
    return sum(map(bool, runs)) > 1


def endings_of(path: Path) -> Runs | None:
    """Return the file's endings, or None if it is binary or has none."""
    runs = [0]
    for block in _blocks(path):
        lines, crlf = block.count(_LF), block.count(_CRLF)
        if b"\0" in block or block.count(b"\r") != crlf:
            return None
        if crlf in (0, lines):
            _extend(runs, _CRLF if crlf else _LF, lines)
            continue
        for ending, same in groupby(_ENDING.findall(block)):
            _extend(runs, ending, len(list(same)))
    return runs if any(runs) else None


def fitted(runs: Runs, lines: int) -> Runs:
    """Return `runs` if they are for this many lines, and otherwise their usual ending throughout."""
    if sum(runs) == lines:
        return runs
    if _usual(runs) == _CRLF:
        return [0, lines]
    return [lines]


def endings_like(model: Path, path: Path) -> Runs | None:
    """Return the endings that would make `path` match `model`, or None if it needs no change.

    Where the model has both kinds, each line that it shares keeps its own, and new lines get the usual one.
    """
    wanted = endings_of(model)
    if not wanted:
        return None
    present = endings_of(path)
    if not present:
        return None
    runs = _aligned(model, wanted, path) if _is_mixed(wanted) else fitted(wanted, sum(present))
    if runs == present:
        return None
    return runs


def _aligned(model: Path, model_runs: Runs, path: Path) -> Runs:
    from difflib import SequenceMatcher

    def lines_of(source: Path) -> list[int]:
        with source.open("rb") as file:
            return [hash(line.rstrip(_CRLF)) for line in file if line.endswith(_LF)]

    old, new = lines_of(model), lines_of(path)
    # The matcher is slow on long files, so it gets only the part that differs.
    start, old_end, new_end = 0, len(old), len(new)
    while start < min(old_end, new_end) and old[start] == new[start]:
        start += 1
    while start < min(old_end, new_end) and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1

    old_endings = list(_spelled_out(model_runs))
    old_middle = old_endings[start:old_end]
    middle = []
    for _, old_from, old_to, new_from, new_to in SequenceMatcher(
        None, old[start:old_end], new[start:new_end]
    ).get_opcodes():
        if old_to - old_from == new_to - new_from:  # the same lines, or each of them edited
            middle += old_middle[old_from:old_to]
        else:
            middle += [_usual(model_runs)] * (new_to - new_from)
    runs = [0]
    for ending in chain(old_endings[:start], middle, old_endings[old_end:]):
        _extend(runs, ending, 1)
    return runs


def set_endings(path: Path, runs: Runs) -> None:
    """Rewrite a file of our own with these endings."""
    usual = _usual(runs)
    endings = _spelled_out(runs)
    draft = path.with_name(f".endings-{os.urandom(6).hex()}")
    try:
        with draft.open("xb") as file:
            for block in _blocks(path):
                if _is_mixed(runs):
                    file.write(_ENDING.sub(lambda _: next(endings, usual), block))
                else:
                    file.write(block.replace(_CRLF, _LF).replace(_LF, usual))
        shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _converts_all_text(config: Mapping[str, str]) -> bool:
    return config.get("core.autocrlf", "").lower() not in ("", "false", "no", "off", "0")


def convertible(git: Git, config: Mapping[str, str]) -> list[str]:
    """List the files in the index whose endings git may convert. In most repositories there are none."""
    specs = [":(exclude,attr:-text)"]
    if not _converts_all_text(config):
        specs.append(":(exclude,attr:!text !eol !crlf)")
    return git.start("ls-files", "-z", "--", *specs).items()


def stored_exactly(git: Git, config: Mapping[str, str], paths: Collection[str]) -> set[str]:
    """Return those of `paths` in the index whose endings git records. A change to those is part of a patch."""
    if not paths:
        return set()
    specs = [f":(literal){path}" for path in paths] if len(paths) <= _MOST_PATHSPECS else []
    exact = set()
    for entry in git.start("ls-files", "-z", "--eol", "--", *specs).items():
        facts, _, path = entry.partition("\t")
        stored, attributes = facts.split()[0], facts.partition("attr/")[2].split()
        if "text" in attributes:
            continue
        # Left to guess, git converts only text that it does not already hold with CRLF.
        guesses = "text=auto" in attributes or (not attributes and _converts_all_text(config))
        if not (guesses and stored in ("i/lf", "i/none")):
            exact.add(path)
    return exact.intersection(paths)


def match_checkout(workspace: Git, checkout: Git, config: Mapping[str, str], tree: str) -> bool:
    """Give the files of a workspace that has just checked out `tree` the endings that the user's copies have.

    Returns whether git may convert any of them.
    """
    paths = convertible(workspace, config)
    if not paths:
        return False
    changed = set(checkout.start("diff-index", "--cached", "-z", "--name-only", tree).items())
    wanted = {}
    for path in paths:
        try:
            ours, theirs = os.lstat(f"{workspace.folder}/{path}"), os.lstat(f"{checkout.folder}/{path}")
        except (FileNotFoundError, NotADirectoryError):
            continue
        if ours.st_size == theirs.st_size and path not in changed:
            continue
        are_files = stat.S_ISREG(ours.st_mode) and stat.S_ISREG(theirs.st_mode) and is_inside(workspace.folder, path)
        if are_files and (runs := endings_like(checkout.folder / path, workspace.folder / path)):
            wanted[path] = runs
    for path in stored_exactly(workspace, config, wanted) | stored_exactly(checkout, config, wanted):
        del wanted[path]
    for path, runs in wanted.items():
        set_endings(workspace.folder / path, runs)
    if wanted:
        # Git takes a file of another size for modified, until it has read it again.
        workspace("update-index", "-z", "--stdin", stdin=joined(list(wanted)))
    return True
