"""What the user's git filters need in order to work, as far as their commands tell: keys, settings and scripts."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from dispatch_core.support.secrets import SECRET_GIT_KEY, holds_credential, without_url_logins

_COMMAND = r"filter\..*\.(clean|smudge|process)"
# The flat list of settings already holds what these would bring in.
_BRINGS_IN_A_FILE = ("include.", "includeif.", "extensions.worktreeconfig")
_LONGEST_SCRIPT = 200_000
_NEEDED_BY_GIT = r"HEAD|objects|refs|reftable|packed-refs|shallow|info|lfs|commondir|gitdir|index|sharedindex\.\w+"


class FilterNeeds(Struct):
    files: list[Path] = []  # in the home folder, where a filter may keep its key
    names: set[str] = set()  # of the filters, and each word that they use, such as the section of their own settings


def filter_commands(config: Mapping[str, str]) -> list[str]:
    return [value for key, value in config.items() if re.fullmatch(_COMMAND, key)]


def names_project_files(config: Mapping[str, str], checkout: Path) -> bool:
    """Say whether a filter's command names a file of the project, such as a script that a worker could edit."""
    commands = " ".join(filter_commands(config))
    if "--show-toplevel" in commands or "--show-cdup" in commands:
        return True
    paths = (checkout / _expanded(word) for word in _words(commands))
    inside = (path for path in paths if path.is_relative_to(checkout) and not path.is_relative_to(checkout / ".git"))
    return any(map(os.path.exists, inside))


def needs_of_filters(config: Mapping[str, str], checkout: Path) -> FilterNeeds:
    """Find the files that the filters name, in their commands, scripts and settings, and the folders of their names."""
    commands = [_words(command) for command in filter_commands(config)]
    words = [word for command in commands for word in command]
    words += [word for named in set(words) for word in _words(_script_text(named, checkout))]
    own_names = {key.split(".")[1] for key in config if re.fullmatch(_COMMAND, key)}
    own_names |= {os.path.basename(command[0]) for command in commands if command}
    names = {"filter", *own_names, *(os.path.basename(word).partition(".")[0] for word in words)}
    words += [value for key, value in config.items() if key.partition(".")[0] in names]

    home = Path.home()
    settings_folder = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    files = [path for word in words if (path := Path(os.path.normpath(_expanded(word)))).is_relative_to(home)]
    for name in own_names - {"", ".", ".."}:
        files += [settings_folder / name, home / f".{name}", home / "Library/Application Support" / name]
    return FilterNeeds(files, names)


def settings_without_secrets(config: Mapping[str, str], needs: FilterNeeds) -> dict[str, str]:
    """Return git's settings without logins and tokens. A filter keeps a password that is in its own section."""
    kept = {}
    for key, value in config.items():
        is_secret = re.search(rf"{SECRET_GIT_KEY}$", key) or holds_credential(without_url_logins(value))
        is_its_own = key.partition(".")[0] in needs.names - {"http", "credential"}
        if re.fullmatch(_COMMAND, key):
            kept[key] = value
        elif without_url_logins(key) == key and (is_its_own or not is_secret):
            kept[key] = without_url_logins(value)
    return kept


def unneeded_by_git(git_dir: Path) -> Iterator[Path]:
    """Yield all in a git directory that git can record files without, which is where a filter keeps its key."""
    for entry in git_dir.iterdir():
        if entry.is_dir() and (entry.name in ("modules", "worktrees") or not (git_dir / "HEAD").exists()):
            yield from unneeded_by_git(entry)
        elif not re.fullmatch(_NEEDED_BY_GIT, entry.name):
            yield entry


def flattened(config: Mapping[str, str]) -> list[tuple[str, str]]:
    """Return the settings as one file can hold them."""
    return [(key, value) for key, value in config.items() if not key.startswith(_BRINGS_IN_A_FILE)]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s=;|&()<>,`]+", re.sub("[\"']", "", text))


def _expanded(word: str) -> str:
    return os.path.expanduser(re.sub(r"^\$(HOME\b|\{HOME\})", "~", word))


def _script_text(word: str, checkout: Path) -> str:
    """Return the text of the script that this word names, unless it is in the checkout, where a worker may edit."""
    path = Path(os.path.realpath(shutil.which(word) or checkout / _expanded(word)))
    with suppress(OSError, ValueError):
        if not path.is_relative_to(checkout) and path.is_file() and path.stat().st_size <= _LONGEST_SCRIPT:
            return path.read_text()
    return ""
