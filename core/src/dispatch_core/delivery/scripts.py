"""Which files of a project a hook or another script goes on to run, as far as its text shows."""

import os
import re
from contextlib import suppress
from pathlib import Path

from dispatch_core.delivery.users_git import UsersGit
from dispatch_core.support.files import MEGABYTE
from dispatch_core.workspaces.repository import Repository

# These only read the files that they are given.
_READERS = ("[", "[[", "cat", "cmp", "diff", "echo", "git", "grep", "head", "ls", "printf", "tail", "test", "wc")
_KEYWORDS = ("!", "do", "elif", "else", "if", "then", "until", "while")


def hooks_folder(repository: Repository) -> Path:
    """Ask the user's own git, since dispatch's is always told that there are no hooks."""
    root = repository.root
    return root / UsersGit(root, {"GIT_DIR": str(repository.git_dir)})("rev-parse", "--git-path", "hooks")


def paths_run_by(start: Path, root: Path) -> set[str]:
    """Return the script itself, the links on the way to it, and the same for each script that it names.

    The paths are relative to `root`, and case-folded. They need not exist, since a patch may add them.
    """
    # Husky's hooks are stubs that run the script of the same name one folder up.
    waiting = [start, start.parent.parent / start.name] if start.parent.name == "_" else [start]
    first = os.path.realpath(start)
    reached: set[str] = set()
    opened: set[str] = set()
    while waiting:
        path = waiting.pop()
        reached.update(_way_to(path))
        script = os.path.realpath(path)
        if script in opened or not (script == first or script.startswith(f"{root}/")):
            continue
        opened.add(script)
        for word in words_that_may_run(_shell_text(script, is_named=script != first)):
            word = word.removeprefix(f"{root}/").lstrip("/")
            for folder in {root, path.parent, Path(script).parent}:
                reached.add(os.path.normpath(folder / word))
                if os.path.isfile(folder / word):
                    waiting.append(folder / word)
    return {place.removeprefix(f"{root}/").casefold() for place in reached if place.startswith(f"{root}/")}


def _way_to(path: Path) -> set[str]:
    """Return each place that is passed in opening `path`, through any links."""
    places: set[str] = set()
    waiting = [path]
    while waiting:
        path = waiting.pop()
        for part in (path, *path.parents):
            place = os.path.normpath(os.path.join(os.path.realpath(part.parent), part.name))
            if place not in places and os.path.islink(place):
                waiting.append(Path(place).parent / os.readlink(place))
            places.add(place)
    return places


def _shell_text(script: str, is_named: bool) -> str:
    """Return a script's text. A file that another script merely names may be source or data, and reads as empty."""
    with suppress(OSError):
        if os.path.isfile(script) and os.path.getsize(script) < MEGABYTE:
            text = Path(script).read_text(errors="replace")
            if not is_named or text.startswith("#!") or Path(script).suffix in ("", ".sh", ".bash"):
                return text
    return ""


def words_that_may_run(script: str) -> set[str]:
    words: set[str] = set()
    for command in re.split(r"[\n;|&`]|\$\(|\)", re.sub(r"(?m)(^|\s)#.*", " ", script)):
        command = re.sub(r"\$\{?\w+\}?|>\s*\S+", " ", command)  # variables and outputs
        parts = [part for part in re.split(r"[\s\"'=(,:]+", command) if part and part not in _KEYWORDS]
        if not parts or parts[0] in _READERS:
            continue
        for position, part in enumerate(parts):
            if re.fullmatch(r"[\w./@+-]{1,200}", part) and not part.startswith("-"):
                words.add(part)
                if position and re.search(r"[./][A-Za-z_]", part):
                    break  # the first file that a command is given may be its script, and later ones are its input
    return words
